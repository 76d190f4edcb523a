//! A rejection as the JSON of `doctor` and `list` shows it. Fields may be added, but not changed.

use clmux_discovery::Rejection;
use serde::{Serialize, Serializer};

pub(crate) fn or_null<S: Serializer>(
    rejection: &Option<Rejection>,
    to: S,
) -> Result<S::Ok, S::Error> {
    rejection.as_ref().map(shown).serialize(to)
}

pub(crate) fn list<S: Serializer>(rejections: &[Rejection], to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(rejections.iter().map(shown))
}

fn shown(rejection: &Rejection) -> impl Serialize {
    #[derive(Serialize)]
    struct Fields {
        code: clmux_discovery::Code,
        reason: String,
        advice: &'static str,
        fault: bool,
        /// The library that is missing, or too old.
        needs: Option<String>,
        /// The symbol version that one which is too old lacks.
        version: Option<String>,
    }
    let (needs, version) = match (rejection, rejection.missing_version()) {
        (Rejection::MissingDependency(name), _) => (Some(name.clone()), None),
        (_, Some(old)) => (Some(old.library.display().to_string()), Some(old.version.into())),
        _ => (None, None),
    };
    Fields {
        code: rejection.code(),
        reason: rejection.to_string(),
        advice: rejection.remedy(),
        fault: rejection.is_fault(),
        needs,
        version,
    }
}
