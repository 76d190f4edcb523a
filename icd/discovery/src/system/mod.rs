//! Where each operating system keeps OpenCL. Each system's module offers the same names.

mod listed;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::ffi::OsString;
use std::path::PathBuf;

pub use listed::{RegistryEntry, RegistryList};
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

/// The user's folder for `vendors/` and `clmux.toml`.
pub fn user_folder(variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    Some(clmux_os::config_home(variable)?.join("OpenCL"))
}

/// The user's folder for what clmux can make again.
pub fn cache_folder(variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    Some(clmux_os::cache_home(variable)?.join("clmux"))
}
