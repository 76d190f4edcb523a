//! What each system's search for drivers gives.

use std::path::PathBuf;

/// A well-known driver's library that is on the machine, registered or not.
pub(crate) struct KnownDriver {
    /// What its own package calls it.
    pub(crate) name: &'static str,
    pub(crate) library: PathBuf,
}
