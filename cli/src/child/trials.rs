//! Everything that runs a driver's code. Each job gets a child process, `clmux trial JOB`, which
//! may crash, exit or hang without taking the command along.

#![forbid(unsafe_code)]

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::time::Duration;

use clmux_discovery::search::Source;
use clmux_discovery::settings::Control;
use clmux_discovery::system::LOADER_NAME;
use clmux_discovery::{Rejection, Settings};
use clmux_os::{ChildFailure, Invocation, supervise};
use serde::de::DeserializeOwned;

use super::answers::{Discovered, Identity, Loaded};
use super::job::{Job, MARK, Purpose};
use crate::drivers::installed::Program;
use crate::os::{self, NOWHERE, as_programs_find};
use crate::prefix::Prefix;
use crate::text;

/// Variables for a child. An empty one is unset.
type Variables<'a> = [(&'static str, &'a OsStr)];

#[derive(Clone)]
pub(crate) struct Trials<'a> {
    prefix: &'a Prefix,
    timeout: Duration,
    /// Changes to the user's variables.
    changes: Vec<(&'static str, OsString)>,
}

impl<'a> Trials<'a> {
    pub(crate) fn new(prefix: &'a Prefix, settings: &Settings) -> Self {
        Self { prefix, timeout: settings.probe_timeout, changes: Vec::new() }
    }

    /// The same trials, with a variable changed, or unset if `value` is empty.
    pub(crate) fn with(&self, name: &'static str, value: impl Into<OsString>) -> Self {
        let mut changed = self.clone();
        changed.changes.push((name, value.into()));
        changed
    }

    /// The same trials, with time for this many steps.
    pub(crate) fn slower(&self, steps: usize) -> Self {
        Self { timeout: self.timeout * steps.max(1) as u32, ..self.clone() }
    }

    /// Loads one driver, alone, and asks for its devices.
    pub(crate) fn load(&self, library: &Path, source: &Source) -> Loaded {
        // A driver that calls the loader gets no platforms, as it does while that starts.
        let job = Job::Load {
            loader: self.loader(),
            library: library.into(),
            purpose: Purpose::of(source),
        };
        self.ask(&job, &[("CLMUX_DRIVERS", "!*".as_ref())])
            .unwrap_or_else(|failure| Loaded { outcome: Err(failure.into()), load_ms: None })
    }

    /// Runs the library's whole discovery for `program`, with `drivers` as `CLMUX_DRIVERS`.
    pub(crate) fn discover(
        &self,
        drivers: &str,
        program: &Program,
    ) -> Result<Discovered, ChildFailure> {
        let job = Job::Discover { loader: self.loader(), program: program.clone() };
        self.ask(&job, &[("CLMUX_DRIVERS", drivers.as_ref())])
    }

    /// Runs the kernel on one driver's device, counted through all its platforms.
    pub(crate) fn kernel(&self, library: &Path, device: usize) -> Result<(), String> {
        let device = format!("all:{device}");
        let variables = [
            // Unlike the variables that hold lists, this takes any path and any kind of driver.
            ("CLMUX_BACKEND", library.as_os_str()),
            // The usual variables stay as they are: ANGLE reads them to find the driver beneath it.
            ("CLMUX_BACKEND_ONLY", "1".as_ref()),
            ("OCL_ICD_PLATFORM_SORT", "none".as_ref()),
            // Any name, and unlike `all` even a disabled one.
            ("CLMUX_DRIVERS", "?*".as_ref()),
            ("CLMUX_DEVICES", device.as_ref()),
        ];
        self.ask(&Job::Kernel { loader: self.loader() }, &variables)
            .unwrap_or_else(|failure| Err(format!("the driver {failure}")))
    }

    /// Runs the kernel on the devices of these names in one process, to see that it survives.
    pub(crate) fn kernels(&self, drivers: &str, devices: &[String]) -> Result<(), ChildFailure> {
        let job = Job::Kernels { loader: self.loader(), devices: devices.into() };
        self.slower(devices.len()).ask(&job, &[("CLMUX_DRIVERS", drivers.as_ref())])
    }

    /// Hooks these layers, and gives the name of the last, if it has one.
    pub(crate) fn layers(
        &self,
        drivers: &str,
        chain: &[&Path],
    ) -> Result<Option<String>, Rejection> {
        let job = Job::Layers {
            loader: self.loader(),
            libraries: chain.iter().map(Into::into).collect(),
        };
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

    /// Says so if programs get a loader that will not heed a change to clmux's own files.
    pub(crate) fn remark_on_other_loader(&self) {
        if let Some(loader) = self.loader_in_use().filter(|loader| !loader.is_clmux()) {
            text::remark(format_args!(
                "programs get {}, not clmux, so this holds only under `clmux run`",
                loader.title()
            ));
        }
    }

    /// How many platforms a program gets from the loader of this name.
    pub(crate) fn count_platforms(&self, loader: &Path) -> Result<usize, ChildFailure> {
        let Some(loader) = as_programs_find(loader) else { return Ok(0) };
        self.ask(&Job::CountPlatforms { loader: loader.into() }, &[])
    }

    /// A description of Intel's offline compiler, or why there is none.
    pub(crate) fn compiler(&self) -> Result<String, String> {
        self.ask(&Job::Compiler, &[]).unwrap_or_else(|failure| Err(format!("it {failure}")))
    }

    fn ask<T: DeserializeOwned>(
        &self,
        job: &Job,
        variables: &Variables<'_>,
    ) -> Result<T, ChildFailure> {
        // `cl3` splits this at each `;`. Without it, it asks by name, and gets the loader that is open.
        let loader = self.prefix.loader();
        let for_cl3 = loader.to_str().filter(|path| !path.contains(';')).unwrap_or_default();
        let usual = [
            ("OPENCL_DYLIB_PATH", for_cl3.as_ref()),
            ("CLMUX_LOG", "off".as_ref()),
            ("CLMUX_PROBE", "0".as_ref()),
            ("CLMUX_TRANSCRIPT", "".as_ref()),
            // Layers are tried by themselves, so that no driver gets the blame for one.
            ("OPENCL_LAYERS", "".as_ref()),
            ("OPENCL_LAYER_PATH", NOWHERE.as_ref()),
        ];
        let controls = Vec::from_iter(Control::variables().map(|name| (name, "off".as_ref())));
        let changes = Vec::from_iter(self.changes.iter().map(|(name, value)| (*name, &**value)));
        let not_started = |error: &dyn ToString| ChildFailure::NotStarted(error.to_string());
        let program = &os::own_executable().map_err(|error| not_started(&error))?;
        let job = serde_json::to_string(job).map_err(|error| not_started(&error))?;
        let (arguments, variables) = (
            &["trial", &job].map(OsStr::new),
            &[&usual, &*controls, &*changes, variables].concat(),
        );
        supervise(&Invocation { program, arguments, variables }, self.timeout, |record| {
            serde_json::from_slice(record.strip_prefix(MARK.as_bytes())?).ok()
        })
    }

    fn loader(&self) -> OsString {
        self.prefix.loader().into()
    }
}
