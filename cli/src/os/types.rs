//! The plain values that each system's module takes and gives.

#![forbid(unsafe_code)]

use std::path::Path;

/// Who may read a new folder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    /// Whoever the user's umask lets.
    Usual,
    Everyone,
}

/// Whether `path` stands for a descriptor. Whoever opened that has chosen whether to empty it.
pub(crate) fn names_a_descriptor(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|name| path.starts_with(name))
}
