//! Paths from earlier releases, kept so that code which uses them still compiles. What they lead
//! to is now in `clmux-discovery` and `clmux-os`.

#[doc(hidden)]
pub use clmux_discovery::platform::{DriverKind as Kind, PlatformInfo as About};
#[doc(hidden)]
pub use clmux_discovery::{
    Device, Discovery, FileFault, Handle, Location as Home, Platform, Rejection, Settings,
};

#[doc(hidden)]
pub mod binary {
    pub use clmux_discovery::files::binary::{Architecture, Format, Headers};
}

#[doc(hidden)]
pub mod choice {
    pub use clmux_discovery::DriverName;
    pub use clmux_discovery::choice::{DeviceChoice, DriverChoice};
}

#[doc(hidden)]
pub mod layers {
    use clmux_discovery::Settings;
    use clmux_discovery::pipeline::report::{HookedLayer, Report};

    #[non_exhaustive]
    pub struct Chain {
        pub report: Report<HookedLayer>,
    }

    impl Chain {
        /// # Safety
        /// The layers' code runs.
        pub unsafe fn load(settings: &Settings) -> Self {
            // SAFETY: the caller accepts that the layers' code runs.
            Self { report: unsafe { crate::hooks::load_layers(settings) }.report }
        }
    }
}

#[doc(hidden)]
pub mod library {
    pub use clmux_discovery::library::{check as vet, open};
    pub use clmux_os::is_bare;
}

#[doc(hidden)]
pub mod os {
    pub use clmux_discovery::library::Library;
    #[cfg(windows)]
    pub use clmux_discovery::system::VENDORS_KEY;
    pub use clmux_discovery::system::{
        BACKING_NAME, LOADER_NAME, cache_folder, system_folder, user_folder,
    };
    #[cfg(windows)]
    pub use clmux_os::system32;
    pub use clmux_os::{
        LIBRARY_FOLDER, end_own_process_group as end_own_family, end_process_group as end_family,
        exit_code, is_privileged, library_folders, real_path, start_process_group as spawn_family,
    };
}

#[doc(hidden)]
pub mod probe {
    pub use clmux_discovery::pipeline::probe_child::serve;
    pub use clmux_os::end_with_the_parent;
}

#[doc(hidden)]
pub mod report {
    pub use clmux_discovery::driver::AcceptedDriver as TakenDriver;
    pub use clmux_discovery::pipeline::report::{
        Accepted as Taken, HookedLayer as TakenLayer, Report, Verdict,
    };
}

#[doc(hidden)]
pub mod search {
    pub use clmux_discovery::search::{
        AS_DRIVER_FOLDER, Candidate, Place, Search, Source, pointer_file, vendor_folders,
    };
}

#[doc(hidden)]
pub mod settings {
    pub use clmux_discovery::settings::{
        Complaint, FILE_NAME, Origin, SettingValue as Given, Settings,
    };
}

#[doc(hidden)]
pub mod warnings {
    pub use clmux_discovery::pipeline::warnings::{about_devices, about_drivers};
}
