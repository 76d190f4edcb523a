//! Everything that runs a driver's code. Each job gets a child process, `clmux trial JOB`, which
//! may crash, exit or hang without taking the command along.

mod answers;
mod child;
mod kernel;
mod watch;

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::time::Duration;

pub(crate) use answers::*;
pub(crate) use child::{Args, serve, stand_in_for_a_program};
use clmux_icd::Settings;
use clmux_icd::os::LOADER_NAME;
use clmux_icd::search::Source;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
pub(crate) use watch::Mishap;

use crate::os::{NOWHERE, as_programs_find};
use crate::prefix::Prefix;
use crate::refusal::Refusal;

/// What a child is to do. Paths are `OsString`s, which pass through JSON whatever their bytes.
#[derive(Serialize, Deserialize)]
enum Job {
    Load { loader: OsString, library: OsString, role: Role },
    Discover { loader: OsString, program: Option<String> },
    Kernel { loader: OsString },
    Kernels { loader: OsString, devices: Vec<String> },
    Layers { libraries: Vec<OsString> },
    Identify { loader: OsString },
    CountPlatforms { loader: OsString },
    Compiler,
}

/// As much of a [`Source`] as decides what kinds of library are taken.
#[derive(Serialize, Deserialize)]
enum Role {
    Driver,
    Backend,
    BesideLoader,
    SystemPath,
}

/// Variables for a child. An empty one is unset.
type Variables<'a> = [(&'static str, &'a OsStr)];

pub(crate) struct Trials<'a> {
    prefix: &'a Prefix,
    timeout: Duration,
}

impl<'a> Trials<'a> {
    pub(crate) fn new(prefix: &'a Prefix, settings: &Settings) -> Self {
        Self { prefix, timeout: settings.probe_timeout }
    }

    /// Loads one driver, alone, and asks for its devices.
    pub(crate) fn load(&self, library: &Path, source: &Source) -> Loaded {
        let role = match source {
            source if source.admits_plain() => Role::Backend,
            Source::BesideLoader => Role::BesideLoader,
            Source::SystemPath => Role::SystemPath,
            _ => Role::Driver,
        };
        // A driver that calls the loader gets no platforms, as it does while that starts.
        let job = Job::Load { loader: self.loader(), library: library.into(), role };
        self.ask(&job, &[("CLMUX_DRIVERS", "!*".as_ref())])
            .unwrap_or_else(|mishap| Loaded { outcome: Err(mishap.into()), load_ms: None })
    }

    /// Runs the library's whole discovery for `program`, with `drivers` as `CLMUX_DRIVERS`.
    pub(crate) fn discover(
        &self,
        drivers: &str,
        program: Option<&str>,
    ) -> Result<Discovered, Mishap> {
        let job = Job::Discover { loader: self.loader(), program: program.map(Into::into) };
        self.ask(&job, &[("CLMUX_DRIVERS", drivers.as_ref())])
    }

    /// Runs the kernel on one driver's device, counted through all its platforms.
    pub(crate) fn kernel(&self, library: &Path, device: usize) -> Result<(), String> {
        let device = format!("all:{device}");
        let variables = [
            // Unlike the variables that hold lists, this takes any path and any kind of driver.
            ("CLMUX_BACKEND", library.as_os_str()),
            ("OCL_ICD_FILENAMES", "".as_ref()),
            ("OCL_ICD_VENDORS", NOWHERE.as_ref()),
            ("OCL_ICD_PLATFORM_SORT", "none".as_ref()),
            // Any name, and unlike `all` even a disabled one.
            ("CLMUX_DRIVERS", "?*".as_ref()),
            ("CLMUX_DEVICES", device.as_ref()),
        ];
        self.ask(&Job::Kernel { loader: self.loader() }, &variables)
            .unwrap_or_else(|mishap| Err(format!("the driver {mishap}")))
    }

    /// Runs the kernel on the devices of these names in one process, to see that it survives.
    pub(crate) fn kernels(&self, drivers: &str, devices: &[String]) -> Result<(), Mishap> {
        let patient = Self { timeout: self.timeout * devices.len().max(1) as u32, ..*self };
        let job = Job::Kernels { loader: self.loader(), devices: devices.into() };
        patient.ask(&job, &[("CLMUX_DRIVERS", drivers.as_ref())])
    }

    /// Hooks these layers, and gives the name of the last, if it has one.
    pub(crate) fn layers(&self, drivers: &str, chain: &[&Path]) -> Result<Option<String>, Refusal> {
        let job = Job::Layers { libraries: chain.iter().map(Into::into).collect() };
        self.ask(&job, &[("CLMUX_DRIVERS", drivers.as_ref())])?
    }

    /// What the dynamic linker makes of this name of a loader, if anything.
    pub(crate) fn identify(&self, loader: &Path) -> Option<Identity> {
        // Some loaders load all drivers before they give their name.
        let variables = [("OCL_ICD_FILENAMES", "".as_ref()), ("OCL_ICD_VENDORS", NOWHERE.as_ref())];
        let loader = as_programs_find(loader)?.into();
        self.ask(&Job::Identify { loader }, &variables).ok().flatten()
    }

    /// The loader that an ordinary program gets.
    pub(crate) fn loader_in_use(&self) -> Option<Identity> {
        self.identify(Path::new(LOADER_NAME))
    }

    /// How many platforms an ordinary program gets.
    pub(crate) fn count_platforms(&self) -> Result<usize, Mishap> {
        let Some(loader) = as_programs_find(Path::new(LOADER_NAME)) else { return Ok(0) };
        self.ask(&Job::CountPlatforms { loader: loader.into() }, &[])
    }

    /// A description of Intel's offline compiler, or why there is none.
    pub(crate) fn compiler(&self) -> Result<String, String> {
        self.ask(&Job::Compiler, &[]).unwrap_or_else(|mishap| Err(format!("it {mishap}")))
    }

    fn ask<T: DeserializeOwned>(&self, job: &Job, variables: &Variables<'_>) -> Result<T, Mishap> {
        let loader = self.loader();
        let usual = [
            ("OPENCL_DYLIB_PATH", &*loader),
            ("CLMUX_LOG", "off".as_ref()),
            ("CLMUX_PROBE", "0".as_ref()),
            // Layers are tried by themselves, so that no driver gets the blame for one.
            ("OPENCL_LAYERS", "".as_ref()),
            ("OPENCL_LAYER_PATH", NOWHERE.as_ref()),
        ];
        watch::ask(job, &[&usual, variables].concat(), self.timeout)
    }

    fn loader(&self) -> OsString {
        self.prefix.loader().into()
    }
}
