//! Names, folders and files.

use std::ffi::{OsStr, OsString};
pub use std::fs::canonicalize as real_path;
use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

/// The folder of a prefix that has its shared libraries.
pub const LIBRARY_FOLDER: &str = "lib";

/// The folder in which the user's programs keep their settings.
pub fn config_home(variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    xdg_folder(variable, "XDG_CONFIG_HOME", ".config")
}

/// The folder in which the user's programs keep what they can make again.
pub fn cache_home(variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    xdg_folder(variable, "XDG_CACHE_HOME", ".cache")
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

/// Options that neither wait for a FIFO's other end nor adopt a terminal.
pub fn without_waiting() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY);
    options
}

pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// Text that changes whenever the file is replaced, written to, created or removed.
pub fn file_identity(path: &Path) -> String {
    let identity =
        fs::metadata(path).map(|m| (m.dev(), m.ino(), m.size(), m.ctime(), m.ctime_nsec()));
    format!("{:?}", identity.ok())
}

/// Fills `bytes` from this place in the file.
pub fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(bytes, offset)
}
