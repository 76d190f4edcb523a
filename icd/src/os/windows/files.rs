//! Names, folders and files.

#![forbid(unsafe_code)]

use std::ffi::OsString;
use std::fs::{self, OpenOptions};
use std::os::windows::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

/// As `fs::canonicalize`, without the `\\?\` where the path needs none.
pub use dunce::canonicalize as real_path;
use windows_sys::Win32::Storage::FileSystem::FILE_FLAG_BACKUP_SEMANTICS;
use windows_sys::Win32::System::Registry::KEY_WOW64_64KEY;

use super::key::Key;

/// The file name of the loader that programs ask for.
pub const LOADER_NAME: &str = "OpenCL.dll";
/// The file name of the backing library.
pub const BACKING_NAME: &str = "libGLESv2.dll";
/// The folder of a prefix that has its shared libraries.
pub const LIBRARY_FOLDER: &str = "bin";
/// The plain library that is the back end when no driver gives a platform.
pub(crate) const LAST_RESORT: Option<&str> = None;

/// The machine's folder for `vendors/`, `layers/` and `clmux.toml`.
///
/// Not `ProgramData`, where any user may make a folder; and not by a variable, which any user may set.
pub fn system_folder() -> Option<PathBuf> {
    let key = Key::of_machine(r"SOFTWARE\Microsoft\Windows\CurrentVersion", KEY_WOW64_64KEY)?;
    Some(Path::new(&key.text("ProgramFilesDir")?).join("OpenCL"))
}

/// The user's folder for `vendors/` and `clmux.toml`.
pub fn user_folder(variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    Some(local_data(variable)?.join("OpenCL"))
}

/// The user's folder for what clmux can make again.
pub fn cache_folder(variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    Some(local_data(variable)?.join("clmux"))
}

/// Drivers belong to one machine, so nothing about them roams.
fn local_data(variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    variable("LOCALAPPDATA").map(PathBuf::from).filter(|path| path.is_absolute())
}

/// Options that open a folder too, so that the caller can see that it is one.
pub(crate) fn without_waiting() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.custom_flags(FILE_FLAG_BACKUP_SEMANTICS);
    options
}

pub(crate) fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// Text that changes whenever the file is replaced, written to, created or removed.
pub(crate) fn file_identity(path: &Path) -> String {
    let identity =
        fs::metadata(path).map(|m| (m.file_size(), m.creation_time(), m.last_write_time()));
    format!("{:?}", identity.ok())
}
