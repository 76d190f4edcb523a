//! The plain values that each system's module takes and gives.

#![forbid(unsafe_code)]

use std::path::{Path, PathBuf};

/// Who may read a new folder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    /// Whoever the user's umask lets.
    Usual,
    Everyone,
}

/// A well-known driver's library that is on the machine, registered or not.
pub(crate) struct KnownDriver {
    /// What its own package calls it.
    pub(crate) name: &'static str,
    pub(crate) library: PathBuf,
}

/// What to do about something.
pub(crate) struct Remedy {
    pub(crate) advice: String,
    /// A line that is safe to paste into the system's shell.
    pub(crate) command: Option<String>,
}

impl Remedy {
    pub(crate) fn new(advice: impl Into<String>, command: impl Into<Option<String>>) -> Self {
        Self { advice: advice.into(), command: command.into() }
    }
}

/// Whether `path` stands for a descriptor. Whoever opened that has chosen whether to empty it.
pub(crate) fn names_a_descriptor(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|name| path.starts_with(name))
}
