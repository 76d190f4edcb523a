//! All that the doctor found. This is the JSON's shape: fields may be added, but not changed.

use std::path::PathBuf;

use clmux_discovery::search::{self, Candidate};
use clmux_discovery::settings::SettingValue;
use clmux_discovery::{Code, FileFault, Rejection};
use serde::Serialize;

use super::hardware::Gpu;
use super::program::ProgramRun;
use crate::child::{Device, Identity, Kernel, Loaded, Platform, Trials};
use crate::drivers::refusal;
use crate::os;
use crate::remedy::Remedy;

/// The names of the platforms that the doctor knows more about.
pub(super) const POCL: &str = "Portable Computing Language";
pub(super) const RUSTICL: &str = "rusticl";

#[derive(Serialize)]
pub(crate) struct Report {
    pub(super) version: u32,
    /// Whether some device ran the kernel, and a program that was run got a platform.
    pub(super) ok: bool,
    pub(super) loaders: Vec<Loader>,
    pub(super) settings: Vec<Setting>,
    pub(super) places: Vec<Place>,
    pub(super) drivers: Vec<Driver>,
    pub(super) gpus: Vec<Gpu>,
    pub(super) clashes: Vec<Clash>,
    pub(super) layers: Vec<Layer>,
    /// The platforms that programs see, once the drivers that bring them down are disabled.
    pub(super) order: Vec<Shown>,
    pub(super) offline_compiler: Compiler,
    /// The one with which `clmux check` reads kernels.
    pub(super) clang: Compiler,
    /// What happened in the program that was named after `--`.
    pub(super) program: Option<ProgramRun>,
    pub(super) findings: Vec<Finding>,
}

impl Report {
    pub(super) fn devices(&self) -> impl Iterator<Item = &Device> {
        self.drivers.iter().flat_map(Driver::devices)
    }

    pub(super) fn working_devices(&self) -> usize {
        self.devices().filter(|device| device.kernel == Kernel::Ran).count()
    }

    pub(super) fn loader_in_use(&self) -> Option<&Loader> {
        self.loaders.iter().find(|loader| loader.role == LoaderRole::InUse)
    }
}

#[derive(Serialize)]
pub(crate) struct Loader {
    pub(super) role: LoaderRole,
    #[serde(flatten)]
    pub(super) identity: Identity,
    /// How many platforms it gives, if it is in use, is not clmux, and could be asked.
    pub(super) platforms: Option<usize>,
    /// What became of a program that asked it for them, if that was no answer.
    pub(super) failure: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum LoaderRole {
    /// Programs get it.
    InUse,
    /// Programs that ask by another name get it.
    ByOtherName,
    /// It is on the library path, behind the one in use.
    Shadowed,
    /// It is this command's own, and not on the library path.
    UnderRun,
}

#[derive(Serialize)]
pub(crate) struct Setting {
    pub(super) name: &'static str,
    pub(super) value: String,
    pub(super) origin: String,
}

impl From<&SettingValue> for Setting {
    fn from(SettingValue { name, text, origin }: &SettingValue) -> Self {
        Self { name, value: text.display().to_string(), origin: origin.to_string() }
    }
}

#[derive(Serialize)]
pub(crate) struct Place {
    #[serde(serialize_with = "crate::text::serialize_path")]
    pub(super) folder: PathBuf,
    pub(super) pattern: String,
    /// `None` if the folder is absent, or has an `error`.
    pub(super) found: Option<usize>,
    pub(super) error: Option<String>,
}

impl From<&search::Place> for Place {
    fn from(search::Place { folder, pattern, found }: &search::Place) -> Self {
        let fault = found.as_ref().err().filter(|fault| **fault != FileFault::Absent);
        Self {
            folder: folder.clone(),
            pattern: pattern.clone(),
            found: found.clone().ok(),
            error: fault.map(ToString::to_string),
        }
    }
}

/// What drivers and layers have in common.
#[derive(Serialize)]
pub(crate) struct Subject {
    #[serde(skip)]
    pub(super) candidate: Candidate,
    pub(super) name: String,
    pub(super) source: String,
    pub(super) library: Option<String>,
    /// `None` if it is used.
    #[serde(serialize_with = "refusal::or_null")]
    pub(super) refusal: Option<Rejection>,
}

impl Subject {
    pub(super) fn new(candidate: Candidate, refusal: Option<Rejection>) -> Self {
        Self {
            name: candidate.name.to_string(),
            source: candidate.source.to_string(),
            library: candidate.library.as_ref().ok().map(|name| name.display().to_string()),
            candidate,
            refusal,
        }
    }

    pub(super) fn is_refused_as(&self, codes: &[Code]) -> bool {
        self.refusal.as_ref().is_some_and(|refusal| codes.contains(&refusal.code()))
    }

    /// Whether it brings down a program that loads it.
    pub(super) fn is_fatal(&self) -> bool {
        self.is_refused_as(&[Code::Died, Code::Hung])
    }
}

#[derive(Serialize)]
pub(crate) struct Driver {
    #[serde(flatten)]
    pub(super) subject: Subject,
    pub(super) load_ms: Option<f64>,
    pub(super) platforms: Vec<Platform>,
    #[serde(serialize_with = "refusal::list")]
    pub(super) refused_platforms: Vec<Rejection>,
}

impl Driver {
    pub(super) fn devices(&self) -> impl Iterator<Item = &Device> {
        self.platforms.iter().flat_map(|platform| &platform.devices)
    }

    /// Whether it loads, with or without a platform.
    pub(super) fn loads(&self) -> bool {
        self.load_ms.is_some()
    }

    /// Whether programs get its devices, so that a lack of them says something about it. One that
    /// is passed over shows none, though it may have them under another name.
    pub(super) fn is_used(&self) -> bool {
        let subject = &self.subject;
        self.loads() && (subject.refusal.is_none() || subject.is_refused_as(&[Code::NoPlatforms]))
    }

    pub(super) fn file(&self) -> Option<PathBuf> {
        os::files_named(self.subject.candidate.library.as_ref().ok()?).into_iter().next()
    }

    /// The package that has its library.
    pub(super) fn package(&self) -> Option<String> {
        os::package_of(&self.file()?.canonicalize().ok()?)
    }

    pub(super) fn has_platform(&self, name: &str) -> bool {
        self.platforms.iter().any(|platform| platform.name == name)
    }

    /// Loads it once more, in other circumstances.
    pub(super) fn load_in(&self, trials: &Trials<'_>) -> Option<Loaded> {
        let Candidate { library, source, .. } = &self.subject.candidate;
        Some(trials.load(library.as_ref().ok()?, source))
    }
}

/// Drivers that work only apart.
#[derive(Serialize)]
pub(crate) struct Clash {
    pub(super) drivers: Vec<String>,
    pub(super) reason: String,
}

#[derive(Serialize)]
pub(crate) struct Layer {
    #[serde(flatten)]
    pub(super) subject: Subject,
    /// Its `CL_LAYER_NAME`.
    pub(super) title: Option<String>,
}

#[derive(Serialize)]
pub(crate) struct Shown {
    pub(super) driver: String,
    pub(super) platform: String,
    pub(super) devices: Vec<String>,
}

#[derive(Serialize)]
pub(crate) struct Compiler {
    pub(super) available: bool,
    pub(super) description: String,
}

impl From<Result<String, String>> for Compiler {
    fn from(answer: Result<String, String>) -> Self {
        let available = answer.is_ok();
        let (Ok(description) | Err(description)) = answer;
        Self { available, description }
    }
}

#[derive(Serialize)]
pub(crate) struct Finding {
    pub(super) severity: Severity,
    pub(super) code: &'static str,
    pub(super) cause: String,
    pub(super) advice: String,
    pub(super) command: Option<String>,
    /// The name of the driver that it is about, if it is about one.
    pub(super) driver: Option<String>,
}

impl Finding {
    pub(super) fn about(self, driver: &str) -> Self {
        Self { driver: Some(driver.into()), ..self }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Severity {
    Fault,
    /// It may well be meant.
    Note,
}

impl Severity {
    pub(super) fn fault_if(condition: bool) -> Self {
        if condition { Self::Fault } else { Self::Note }
    }

    pub(super) fn finding(self, code: &'static str, cause: String, remedy: Remedy) -> Finding {
        Finding {
            severity: self,
            code,
            cause,
            advice: remedy.advice,
            command: remedy.command,
            driver: None,
        }
    }
}
