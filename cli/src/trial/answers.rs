//! What children answer.

#![forbid(unsafe_code)]

use serde::{Deserialize, Serialize};

use crate::refusal::Refusal;

/// How a driver fared alone.
#[derive(Serialize, Deserialize)]
pub(crate) struct Loaded {
    pub(crate) outcome: Result<Taken, Refusal>,
    pub(crate) load_ms: Option<f64>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Taken {
    pub(crate) platforms: Vec<Platform>,
    /// Why its other platforms were refused.
    pub(crate) refusals: Vec<Refusal>,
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
    pub(crate) name: String,
    #[serde(rename = "type")]
    pub(crate) device_type: String,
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
    /// Each candidate that it came to, as text, and why that was refused.
    pub(crate) verdicts: Vec<(String, Option<Refusal>)>,
    /// In order, those that the choice of devices hides included.
    pub(crate) platforms: Vec<Placed>,
    pub(crate) warnings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Placed {
    pub(crate) driver: String,
    pub(crate) name: String,
    /// Each device's name, and whether programs see it.
    pub(crate) devices: Vec<(String, bool)>,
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
