//! Folders and permissions.

#![forbid(unsafe_code)]

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use clmux_os::LIBRARY_FOLDER;
use tempfile::TempDir;

use crate::os::Access;

/// A path at which no loader finds a folder or a vendor file: no name may have a `<`.
pub(crate) const NOWHERE: &str = r"C:\<none>\none.icd";

/// The folders in which a prefix may keep its shared libraries.
pub(crate) fn library_folders_of(prefix: &Path) -> Vec<PathBuf> {
    vec![prefix.join(LIBRARY_FOLDER)]
}

/// Makes a folder and those above it. Each inherits the right access, whoever it is for.
pub(crate) fn make_folder(folder: &Path, _access: Access) -> io::Result<()> {
    fs::create_dir_all(folder)
}

/// A temporary folder that no other user can look into: each has a `TEMP` of their own.
pub(crate) fn private_folder() -> io::Result<TempDir> {
    TempDir::with_prefix("clmux-")
}

/// The file whose lock stands for the folder's. A folder itself cannot be locked.
pub(crate) fn open_for_locking(folder: &Path) -> io::Result<File> {
    File::create(folder.join(".clmux.lock"))
}

/// A new file inherits its folder's access, which is what the old one normally had.
pub(crate) fn give_access(_file: &File, _old: Option<&Metadata>) -> io::Result<()> {
    Ok(())
}

/// A pipe here has no name among the files.
pub(crate) fn is_pipe(_file: &Metadata) -> bool {
    false
}

/// No file here belongs to a package.
pub(crate) fn package_of(_file: &Path) -> Option<String> {
    None
}

/// A file that a shell has opened for a program's output cannot be opened for writing again.
pub(crate) fn is_overwritten_by_output(_file: &File) -> bool {
    false
}
