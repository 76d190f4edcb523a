//! Values as users wrote them, and where.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Environment,
    File { path: PathBuf, line: Option<usize> },
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Environment => f.write_str("the environment"),
            Self::File { path, line: None } => write!(f, "{}", path.display()),
            Self::File { path, line: Some(line) } => write!(f, "{}, line {line}", path.display()),
        }
    }
}

/// One setting as it was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SettingValue {
    /// The variable's name, also for the same setting in a file; or `disabled`.
    pub name: &'static str,
    pub text: OsString,
    pub origin: Origin,
}

/// Something that was ignored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Complaint {
    pub origin: Origin,
    pub problem: String,
}

impl fmt::Display for Complaint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.origin, self.problem)
    }
}

/// A value that was ignored because it has the wrong form.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Malformed {
    pub value: SettingValue,
    pub expected: &'static str,
}

impl Malformed {
    pub fn complaint(&self) -> Complaint {
        let Self { value: SettingValue { name, text, origin }, expected } = self;
        let problem = format!("{name}={} is ignored: expected {expected}", text.display());
        Complaint { origin: origin.clone(), problem }
    }
}
