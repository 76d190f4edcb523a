//! Everything that users can set, read once from the environment and the settings files.

#![forbid(unsafe_code)]

mod file;
mod given;
mod values;

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use file::FILE_NAME;
use given::Offers;
pub use given::{Complaint, Given, Origin};
use tracing::level_filters::LevelFilter;

use crate::choice::{DeviceChoice, DriverChoice};
use crate::os;

const DEFAULT_PROBE_TIMEOUT: Duration = Duration::from_secs(30);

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
    pub probe: bool,
    pub probe_timeout: Duration,

    pub user_folder: Option<PathBuf>,
    pub system_folder: Option<PathBuf>,
    pub cache_folder: Option<PathBuf>,
    /// The plain library that is the back end when no driver gives a platform.
    pub last_resort: Option<PathBuf>,
    /// Each value that was used, and where it came from.
    pub in_force: Vec<Given>,
    /// What was ignored, and why.
    pub complaints: Vec<Complaint>,
}

impl Settings {
    /// The settings of this process. With raised privileges only the system's file counts.
    pub fn read() -> Self {
        let privileged = os::is_privileged();
        let variable = |name: &str| env::var_os(name).filter(|_| !privileged);
        let mut settings =
            Self::from_sources(&variable, os::system_folder(), &|| program_names(privileged));
        // A child would inherit the privileges, and read an environment that we do not trust.
        settings.probe &= !privileged;
        settings
    }

    /// The value in force for this variable, whether the environment or a file gave it.
    pub fn given(&self, name: &str) -> Option<&Given> {
        self.in_force.iter().find(|given| given.name == name)
    }

    /// The settings of a program that goes by the names from `program`, in any environment.
    pub fn from_sources(
        variable: &dyn Fn(&str) -> Option<OsString>,
        system_folder: Option<PathBuf>,
        program: &dyn Fn() -> Vec<String>,
    ) -> Self {
        let user_folder = os::user_folder(variable);
        let mut offers = Offers::new(variable);
        for folder in user_folder.iter().chain(&system_folder) {
            offers.add_file(file::read(&folder.join(FILE_NAME), program));
        }

        let log_file = offers.take("CLMUX_LOG_FILE", values::path);
        let log = offers.take("CLMUX_LOG", values::level).or_else(|| {
            let trace = offers.take("OCL_ICD_ENABLE_TRACE", values::switch).filter(|&on| on);
            let debug = offers.take("OCL_ICD_DEBUG", values::debug_mask).flatten();
            // Whoever mistypes a level wants a log, and should be told.
            let wanted = log_file.is_some() || offers.was_refused("CLMUX_LOG");
            trace.map(|_| LevelFilter::DEBUG).or(debug).or(wanted.then_some(LevelFilter::INFO))
        });
        let drivers =
            offers.take("CLMUX_DRIVERS", |text| DriverChoice::parse(&text.to_string_lossy()));
        let drivers_overrule = offers.came_from_environment("CLMUX_DRIVERS");
        let devices =
            offers.take("CLMUX_DEVICES", |text| DeviceChoice::parse(&text.to_string_lossy()));
        Self {
            filenames: offers.take("OCL_ICD_FILENAMES", values::paths).unwrap_or_default(),
            vendors: offers.take("OCL_ICD_VENDORS", values::paths).unwrap_or_default(),
            vendor_path: offers.take("OPENCL_VENDOR_PATH", values::path),
            pyopencl_home: offers.take("PYOPENCL_HOME", values::path),
            backend: offers.take("CLMUX_BACKEND", values::path),
            drivers: drivers
                .unwrap_or_default()
                .disabling(offers.take_disabled(), drivers_overrule),
            devices: devices.unwrap_or_default(),
            sort: offers.take("OCL_ICD_PLATFORM_SORT", values::sort).unwrap_or(true),
            default_platform: offers.take("OCL_ICD_DEFAULT_PLATFORM", values::index).unwrap_or(0),
            // As under ocl-icd, any value turns it on.
            assume_icd_extension: offers.take("OCL_ICD_ASSUME_ICD_EXTENSION", |_| Ok(())).is_some(),
            layer_path: offers.take("OPENCL_LAYER_PATH", values::path),
            layers: offers.take("OPENCL_LAYERS", values::paths).unwrap_or_default(),
            legacy_termination: offers
                .take("OCL_ICD_FORCE_LEGACY_TERMINATION", values::switch)
                .unwrap_or(false),
            log,
            log_file,
            probe: offers.take("CLMUX_PROBE", values::switch).unwrap_or(false),
            probe_timeout: offers
                .take("CLMUX_PROBE_TIMEOUT", values::seconds)
                .unwrap_or(DEFAULT_PROBE_TIMEOUT),
            user_folder,
            system_folder,
            cache_folder: os::cache_folder(variable),
            last_resort: os::LAST_RESORT.map(PathBuf::from),
            in_force: offers.in_force,
            complaints: offers.complaints,
        }
    }
}

/// The program's file name, and the name that it was started by, which its user can choose.
fn program_names(privileged: bool) -> Vec<String> {
    let started_as = env::args_os().next().filter(|_| !privileged).map(PathBuf::from);
    let name = |path: &Path| Some(path.file_name()?.to_string_lossy().into_owned());
    env::current_exe().iter().chain(&started_as).filter_map(|path| name(path)).collect()
}

#[cfg(test)]
mod tests;
