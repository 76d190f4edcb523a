//! Names, folders and files.

#![forbid(unsafe_code)]

use std::ffi::OsString;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::windows::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

/// As `fs::canonicalize`, without the `\\?\` where the path needs none.
pub use dunce::canonicalize as real_path;
use windows_sys::Win32::Storage::FileSystem::FILE_FLAG_BACKUP_SEMANTICS;

/// The folder of a prefix that has its shared libraries.
pub const LIBRARY_FOLDER: &str = "bin";

/// The folder in which the user's programs keep settings that belong to this machine.
pub fn config_home(variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    variable("LOCALAPPDATA").map(PathBuf::from).filter(|path| path.is_absolute())
}

/// The folder in which the user's programs keep what they can make again.
pub fn cache_home(variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    config_home(variable)
}

/// Options that open a folder too, so that the caller can see that it is one.
pub fn without_waiting() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.custom_flags(FILE_FLAG_BACKUP_SEMANTICS);
    options
}

pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// Text that changes whenever the file is replaced, written to, created or removed.
pub fn file_identity(path: &Path) -> String {
    let identity =
        fs::metadata(path).map(|m| (m.file_size(), m.creation_time(), m.last_write_time()));
    format!("{:?}", identity.ok())
}

/// Fills `bytes` from this place in the file.
pub fn read_at(mut file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(bytes)
}
