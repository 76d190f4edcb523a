//! Names, folders and files.

use std::ffi::{OsStr, OsString};
pub use std::fs::canonicalize as real_path;
use std::fs::{self, OpenOptions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::system::SYSTEM_FOLDER;
use crate::os::Roster;

/// The folder of a prefix that has its shared libraries.
pub const LIBRARY_FOLDER: &str = "lib";

/// The machine's folder for `vendors/`, `layers/` and `clmux.toml`.
pub fn system_folder() -> Option<PathBuf> {
    Some(SYSTEM_FOLDER.into())
}

/// The user's folder for `vendors/` and `clmux.toml`.
pub fn user_folder(variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    Some(xdg_folder(variable, "XDG_CONFIG_HOME", ".config")?.join("OpenCL"))
}

/// The user's folder for what clmux can make again.
pub fn cache_folder(variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    Some(xdg_folder(variable, "XDG_CACHE_HOME", ".cache")?.join("clmux"))
}

/// The XDG specification has relative paths ignored.
fn xdg_folder(
    variable: impl Fn(&str) -> Option<OsString>,
    name: &str,
    in_home: &str,
) -> Option<PathBuf> {
    let absolute = |name| variable(name).map(PathBuf::from).filter(|path| path.is_absolute());
    absolute(name).or_else(|| Some(absolute("HOME")?.join(in_home)))
}

/// The drivers that the system lists by other means than vendor files.
pub(crate) fn registered_drivers() -> Vec<Roster> {
    Vec::new()
}

/// The layers that the system lists by other means than layer files.
pub(crate) fn registered_layers() -> Vec<Roster> {
    Vec::new()
}

/// Options that neither wait for a FIFO's other end nor adopt a terminal.
pub(crate) fn without_waiting() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY);
    options
}

pub(crate) fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// Text that changes whenever the file is replaced, written to, created or removed.
pub(crate) fn file_identity(path: &Path) -> String {
    let identity =
        fs::metadata(path).map(|m| (m.dev(), m.ino(), m.size(), m.ctime(), m.ctime_nsec()));
    format!("{:?}", identity.ok())
}
