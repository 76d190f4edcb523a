//! The settings of one process.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use tracing::level_filters::LevelFilter;

use super::controls::Control;
use super::file::{self, FILE_NAME};
use super::origin::{Complaint, Malformed, SettingValue};
use super::program::program_names;
use super::resolver::Resolver;
use super::values;
use crate::choice::{DeviceChoice, DriverChoice};
use crate::platform::order::Ordering;
use crate::system;

const DEFAULT_PROBE_TIMEOUT: Duration = Duration::from_secs(30);

/// Make one with [`Settings::read`] or [`Settings::from_sources`].
pub struct Settings {
    /// `OCL_ICD_FILENAMES`
    pub filenames: Vec<PathBuf>,
    /// `OCL_ICD_VENDORS`
    pub vendors: Vec<PathBuf>,
    /// `OPENCL_VENDOR_PATH`
    pub vendor_path: Option<PathBuf>,
    pub pyopencl_home: Option<PathBuf>,
    /// `CLMUX_BACKEND`
    pub backend: Option<PathBuf>,
    /// Whether no other driver is looked for, if `backend` is set.
    pub backend_only: bool,
    /// `CLMUX_DEEPBIND`
    pub deep_bound: DriverChoice,
    pub drivers: DriverChoice,
    pub devices: DeviceChoice,
    /// False under `OCL_ICD_PLATFORM_SORT=none`.
    pub sort: bool,
    pub default_platform: usize,
    pub assume_icd_extension: bool,
    /// `OPENCL_LAYER_PATH`
    pub layer_path: Option<PathBuf>,
    /// `OPENCL_LAYERS`
    pub layers: Vec<PathBuf>,
    pub legacy_termination: bool,
    /// `None` if nobody asked for a level: that is quiet, but for the hint on a terminal.
    pub log: Option<LevelFilter>,
    pub log_file: Option<PathBuf>,
    /// The file in which `clmux doctor -- PROGRAM` wants each verdict.
    pub transcript: Option<PathBuf>,
    /// Whether the program keeps the drivers of the loader that it would have had.
    pub keep_drivers: bool,
    /// That loader, if so.
    pub displaced_loader: Option<PathBuf>,
    pub probe: bool,
    pub probe_timeout: Duration,
    /// Those that are on. With any, the loader brings in the layer that carries them out.
    pub controls: Vec<Control>,

    pub user_folder: Option<PathBuf>,
    pub system_folder: Option<PathBuf>,
    pub cache_folder: Option<PathBuf>,
    /// The plain library that is the back end when no driver gives a platform.
    pub last_resort: Option<PathBuf>,
    /// Each value that was used, and where it came from.
    pub in_force: Vec<SettingValue>,
    /// What was ignored, and why.
    pub complaints: Vec<Complaint>,
    /// The values behind those of the complaints that are about a value.
    pub malformed: Vec<Malformed>,
}

impl Settings {
    /// The settings of this process. With raised privileges only the system's file counts.
    pub fn read() -> Self {
        let privileged = clmux_os::is_privileged();
        let variable = |name: &str| env::var_os(name).filter(|_| !privileged);
        let mut settings =
            Self::from_sources(&variable, system::system_folder(), &|| own_names(privileged));
        // A child would inherit the privileges, and read an environment that we do not trust.
        settings.probe &= !privileged;
        // No layer of the kit starts in such a program.
        settings.controls.retain(|_| !privileged);
        settings.displaced_loader = settings.keep_drivers.then(system::displaced_loader).flatten();
        settings
    }

    /// The value in force for this variable, whether the environment or a file gave it.
    pub fn given(&self, name: &str) -> Option<&SettingValue> {
        self.in_force.iter().find(|given| given.name == name)
    }

    pub fn ordering(&self) -> Ordering {
        Ordering { by_devices: self.sort, chooses_devices: self.devices.is_active() }
    }

    /// The settings of a program that goes by the names from `program`, in any environment.
    pub fn from_sources(
        variable: &dyn Fn(&str) -> Option<OsString>,
        system_folder: Option<PathBuf>,
        program: &dyn Fn() -> Vec<String>,
    ) -> Self {
        let user_folder = system::user_folder(variable);
        let mut resolver = Resolver::new(variable);
        for folder in user_folder.iter().chain(&system_folder) {
            resolver.add_file(file::read(&folder.join(FILE_NAME), program));
        }

        let log_file = resolver.take("CLMUX_LOG_FILE", values::path);
        let log = resolver.take("CLMUX_LOG", values::level).or_else(|| {
            let trace = resolver.take("OCL_ICD_ENABLE_TRACE", values::switch).filter(|&on| on);
            let debug = resolver.take("OCL_ICD_DEBUG", values::debug_mask).flatten();
            // Whoever mistypes a level wants a log, and should be told.
            let wanted = log_file.is_some() || resolver.was_refused("CLMUX_LOG");
            trace.map(|_| LevelFilter::DEBUG).or(debug).or(wanted.then_some(LevelFilter::INFO))
        });
        let drivers =
            resolver.take("CLMUX_DRIVERS", |text| DriverChoice::parse(&text.to_string_lossy()));
        let drivers_overrule = resolver.came_from_environment("CLMUX_DRIVERS");
        let devices =
            resolver.take("CLMUX_DEVICES", |text| DeviceChoice::parse(&text.to_string_lossy()));
        Self {
            filenames: resolver.take("OCL_ICD_FILENAMES", values::paths).unwrap_or_default(),
            vendors: resolver.take("OCL_ICD_VENDORS", values::paths).unwrap_or_default(),
            vendor_path: resolver.take("OPENCL_VENDOR_PATH", values::path),
            pyopencl_home: resolver.take("PYOPENCL_HOME", values::path),
            backend: resolver.take("CLMUX_BACKEND", values::path),
            drivers: drivers
                .unwrap_or_default()
                .disabling(resolver.take_disabled(), drivers_overrule),
            devices: devices.unwrap_or_default().with_local_rank(|| clmux_os::local_rank(variable)),
            backend_only: resolver.take("CLMUX_BACKEND_ONLY", values::switch).unwrap_or(false),
            deep_bound: resolver
                .take("CLMUX_DEEPBIND", |text| DriverChoice::parse(&text.to_string_lossy()))
                .unwrap_or_default(),
            transcript: resolver.take("CLMUX_TRANSCRIPT", values::path),
            keep_drivers: resolver.take("CLMUX_KEEP_DRIVERS", values::switch).unwrap_or(false),
            displaced_loader: None,
            sort: resolver.take("OCL_ICD_PLATFORM_SORT", values::sort).unwrap_or(true),
            default_platform: resolver.take("OCL_ICD_DEFAULT_PLATFORM", values::index).unwrap_or(0),
            // As under ocl-icd, any value turns it on.
            assume_icd_extension: resolver
                .take("OCL_ICD_ASSUME_ICD_EXTENSION", |_| Ok(()))
                .is_some(),
            layer_path: resolver.take("OPENCL_LAYER_PATH", values::path),
            layers: resolver.take("OPENCL_LAYERS", values::paths).unwrap_or_default(),
            legacy_termination: resolver
                .take("OCL_ICD_FORCE_LEGACY_TERMINATION", values::switch)
                .unwrap_or(false),
            log,
            log_file,
            probe: resolver.take("CLMUX_PROBE", values::switch).unwrap_or(false),
            probe_timeout: resolver
                .take("CLMUX_PROBE_TIMEOUT", values::seconds)
                .unwrap_or(DEFAULT_PROBE_TIMEOUT),
            controls: take_controls(&mut resolver),
            user_folder,
            system_folder,
            cache_folder: system::cache_folder(variable),
            last_resort: system::LAST_RESORT.map(PathBuf::from),
            in_force: resolver.in_force,
            complaints: resolver.complaints,
            malformed: resolver.malformed,
        }
    }
}

fn take_controls(resolver: &mut Resolver<'_>) -> Vec<Control> {
    let take = |variable| resolver.take_with(variable, |text| Control::parse(variable, text))?;
    Control::variables().filter_map(take).collect()
}

/// The words are chosen by whoever starts the program, who may have fewer privileges.
fn own_names(privileged: bool) -> Vec<String> {
    let words: Vec<_> = env::args_os().filter(|_| !privileged).collect();
    program_names(env::current_exe().ok().as_deref(), &words)
}
