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

/// The loader that the program's run paths or `LD_LIBRARY_PATH` lead to, past this one.
pub(crate) fn displaced_loader() -> Option<PathBuf> {
    cfg_select! {
        all(target_os = "linux", target_env = "gnu") => {
            let own = clmux_os::file_identity(&clmux_os::Module::own()?.absolute_path()?);
            let mut paths = clmux_os::program_search(LOADER_NAME.as_ref());
            paths.find(|path| path.is_file() && clmux_os::file_identity(path) != own)
        }
        _ => { None }
    }
}

/// The libraries in this process, where the doctor can look into such files.
pub(crate) fn mapped_libraries() -> Vec<PathBuf> {
    cfg_select! {
        target_os = "linux" => {
            let libraries = clmux_os::Module::all().into_iter().filter(|it| !it.is_program);
            libraries.filter_map(|it| std::path::absolute(it.path).ok()).collect()
        }
        _ => { Vec::new() }
    }
}

/// The user's folder for `vendors/` and `clmux.toml`.
pub fn user_folder(variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    Some(clmux_os::config_home(variable)?.join("OpenCL"))
}

/// The user's folder for what clmux can make again.
pub fn cache_folder(variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    Some(clmux_os::cache_home(variable)?.join("clmux"))
}
