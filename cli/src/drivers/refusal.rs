//! Why a driver or a layer is not used, in a form that passes between processes and into JSON.

use clmux_discovery::Rejection;
use clmux_discovery::pipeline::transcript::Refused;
use clmux_os::ChildFailure;
use serde::{Deserialize, Serialize};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Refusal {
    pub(crate) code: Code,
    pub(crate) reason: String,
    pub(crate) advice: String,
    /// Whether something is wrong.
    pub(crate) fault: bool,
    /// The library that is wanted, under `missing_dependency`, or is too old, under `missing_version`.
    pub(crate) needs: Option<String>,
    /// The symbol version that the one which is too old lacks.
    pub(crate) version: Option<String>,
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
    MissingVersion,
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
            version: None,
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
        Refused::from(rejection).into()
    }
}

impl From<Refused> for Refusal {
    fn from(Refused { code, reason, remedy, is_fault, needs, version }: Refused) -> Self {
        let code = serde_json::from_value(code.into()).unwrap_or(Code::Unusable);
        Self {
            code,
            reason,
            advice: remedy,
            // What is named twice still works.
            fault: is_fault && code != Code::Duplicate,
            needs: needs.map(|library| library.display().to_string()),
            version,
        }
    }
}
