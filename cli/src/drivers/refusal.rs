//! Why a driver or a layer is not used, in a form that passes between processes and into JSON.

use clmux_discovery::{FileFault, Rejection};
use clmux_os::ChildFailure;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Refusal {
    pub(crate) code: Code,
    pub(crate) reason: String,
    pub(crate) advice: String,
    /// Whether something is wrong.
    pub(crate) fault: bool,
    /// The library that is wanted, under `missing_dependency`.
    pub(crate) needs: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Code {
    Disabled,
    LeftOut,
    Hidden,
    Duplicate,
    NotReached,
    NoPlatforms,
    NoBackingLibrary,
    BadFile,
    Forbidden,
    MissingLibrary,
    MissingDependency,
    WrongArchitecture,
    Damaged,
    Died,
    Hung,
    Unusable,
}

impl Refusal {
    pub(crate) fn not_reached() -> Self {
        Self {
            code: Code::NotReached,
            reason: "the search ends before it".into(),
            advice: "none is needed".into(),
            fault: false,
            needs: None,
        }
    }
}

impl From<ChildFailure> for Refusal {
    fn from(failure: ChildFailure) -> Self {
        Self::from(&Rejection::from(failure))
    }
}

impl From<&Rejection> for Refusal {
    fn from(rejection: &Rejection) -> Self {
        use Rejection::*;
        let code = match rejection {
            Disabled => Code::Disabled,
            LeftOut => Code::LeftOut,
            Hidden(_) => Code::Hidden,
            Duplicate(_) => Code::Duplicate,
            NoPlatforms => Code::NoPlatforms,
            NoTable | NoBackingLibrary | ForOtherLoaders => Code::NoBackingLibrary,
            BadFile(FileFault::Forbidden) | BadLibraryFile(FileFault::Forbidden) => Code::Forbidden,
            BadFile(_) | NoLibraryNamed | NoSuchVendorFile => Code::BadFile,
            Missing(_) => Code::MissingLibrary,
            MissingDependency(_) => Code::MissingDependency,
            WrongArchitecture(_) => Code::WrongArchitecture,
            BadLibraryFile(_) | NotALibrary | Truncated { .. } | Unloadable(_) => Code::Damaged,
            Died(_) => Code::Died,
            Hung(_) => Code::Hung,
            _ => Code::Unusable,
        };
        Self {
            code,
            reason: rejection.to_string(),
            advice: rejection.remedy().into(),
            // What is named twice still works.
            fault: rejection.is_fault() && code != Code::Duplicate,
            needs: if let MissingDependency(name) = rejection { Some(name.clone()) } else { None },
        }
    }
}
