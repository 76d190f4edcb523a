//! What each system's search for drivers gives.

use std::path::PathBuf;

/// A well-known driver that is on the machine, registered or not.
pub(crate) struct KnownDriver {
    /// What its own package calls it.
    pub(crate) name: &'static str,
    /// At least one. A board may have builds for several GPUs, of which one suits it.
    pub(crate) libraries: Vec<PathBuf>,
}
