//! A file for the system to load, made from bytes in memory. Windows maps no DLL without one.

#![forbid(unsafe_code)]

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::windows::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use windows_sys::Win32::Storage::FileSystem::{FILE_FLAG_DELETE_ON_CLOSE, FILE_SHARE_READ};

use super::files::real_path;
use crate::temporary;

/// A temporary file that nobody can change, rename or remove. It is gone once unmapped and closed.
pub struct MemoryFile {
    path: PathBuf,
    _guard: File,
}

impl MemoryFile {
    pub fn new(bytes: &[u8]) -> io::Result<Self> {
        let folder = real_path(std::env::temp_dir())?;
        remove_strays(&folder);
        let path = temporary::write_in(&folder, bytes)?;
        // A file that is open for writing cannot be loaded, so it is opened a second time. In
        // between, a program with fewer privileges could have changed it.
        let mut options = File::options();
        options.read(true).share_mode(FILE_SHARE_READ).custom_flags(FILE_FLAG_DELETE_ON_CLOSE);
        let mut guard = options.open(&path).inspect_err(|_| _ = fs::remove_file(&path))?;
        let mut written = Vec::new();
        guard.read_to_end(&mut written)?;
        if written != bytes {
            return Err(io::Error::other("another program changed the file"));
        }
        Ok(Self { path, _guard: guard })
    }

    pub fn path(&self) -> PathBuf {
        self.path.clone()
    }

    pub(super) fn is_one(file: &Path) -> bool {
        file.file_name().is_some_and(|name| name.to_string_lossy().starts_with(temporary::PREFIX))
    }
}

/// Windows may keep a file that was still mapped when its process ended. One in use cannot be
/// removed, and a new one may be about to be opened.
fn remove_strays(folder: &Path) {
    const NEW: Duration = Duration::from_secs(60);
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        if MemoryFile::is_one(&entry.path()) && age().is_some_and(|age| age > NEW) {
            _ = fs::remove_file(entry.path());
        }
    }
}
