//! What children answer.

#![forbid(unsafe_code)]

use std::ffi::OsString;

use clmux_discovery::Rejection;
use clmux_discovery::search::{Candidate, Source};
use serde::{Deserialize, Serialize};

use super::device_facts::DeviceFacts;

/// How a driver fared alone.
#[derive(Serialize, Deserialize)]
pub(crate) struct Loaded {
    pub(crate) outcome: Result<Accepted, Rejection>,
    pub(crate) load_ms: Option<f64>,
}

impl Loaded {
    pub(crate) fn devices(&self) -> impl Iterator<Item = &DeviceFacts> {
        let platforms = self.outcome.iter().flat_map(|accepted| &accepted.platforms);
        platforms.flat_map(|platform| &platform.devices).map(|device| &device.facts)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Accepted {
    pub(crate) platforms: Vec<Platform>,
    /// Why its other platforms were refused.
    pub(crate) refusals: Vec<Rejection>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Platform {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) kind: String,
    pub(crate) devices: Vec<Device>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Device {
    #[serde(flatten)]
    pub(crate) facts: DeviceFacts,
    pub(crate) kernel: Kernel,
}

/// What came of running the kernel on a device.
#[derive(PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "result", content = "reason")]
pub(crate) enum Kernel {
    NotTried,
    /// The settings hide the device from programs.
    LeftOut,
    Ran,
    Failed(String),
}

/// What came of the library's whole discovery.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Discovered {
    /// Each candidate that it came to, and why that was refused.
    pub(crate) verdicts: Vec<(CandidateKey, Option<Rejection>)>,
    /// In order, those that the choice of devices hides included.
    pub(crate) platforms: Vec<Placed>,
    pub(crate) warnings: Vec<String>,
}

/// What tells one candidate from all others, in a form that passes between processes.
#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct CandidateKey {
    named_by: NamedBy,
    library: Option<OsString>,
}

#[derive(PartialEq, Serialize, Deserialize)]
enum NamedBy {
    Filenames,
    Variable(String),
    File(OsString),
    Registry(String),
    Backend,
    LastResort,
    BesideLoader,
    SystemPath,
    Embedded,
}

impl CandidateKey {
    pub(crate) fn of(Candidate { source, library, .. }: &Candidate) -> Self {
        let named_by = match source {
            Source::Filenames => NamedBy::Filenames,
            Source::Variable(name) => NamedBy::Variable((*name).into()),
            Source::File(file) => NamedBy::File(file.into()),
            Source::Registry(key) => NamedBy::Registry(key.clone()),
            Source::Backend => NamedBy::Backend,
            Source::LastResort => NamedBy::LastResort,
            Source::BesideLoader => NamedBy::BesideLoader,
            Source::SystemPath => NamedBy::SystemPath,
            Source::Embedded => NamedBy::Embedded,
        };
        Self { named_by, library: library.as_ref().ok().map(Into::into) }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Placed {
    pub(crate) driver: String,
    pub(crate) name: String,
    /// Each device, and whether programs see it.
    pub(crate) devices: Vec<(DeviceFacts, bool)>,
}

/// A loader, and what it says of itself through `cl_loader_info`.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub(crate) path: String,
    /// The same, with links resolved.
    pub(crate) file: String,
    pub(crate) name: Option<String>,
    pub(crate) version: Option<String>,
}

impl Identity {
    pub(crate) fn is_clmux(&self) -> bool {
        self.name.as_deref() == Some("clmux")
    }

    pub(crate) fn title(&self) -> String {
        let name = match self.name.as_deref() {
            Some("OpenCL ICD Loader") => "ocl-icd",
            name => name.unwrap_or("a loader that gives no name"),
        };
        self.version.as_ref().map_or(name.into(), |version| format!("{name} {version}"))
    }
}
