//! Opening a library, or saying exactly why not.

use std::path::Path;

use crate::binary::Headers;
use crate::os::{self, Library, LoadError};
use crate::{FileFault, Rejection, small_file};

/// Linkers put the headers well within this many bytes.
const HEADER_ROOM: u64 = 2048;

/// Whether `name` has no folder part, and so goes to the dynamic linker's search.
pub fn is_bare(name: &Path) -> bool {
    name.parent().is_some_and(|parent| parent.as_os_str().is_empty())
}

/// # Safety
/// The library's constructors run, and later its destructors.
pub unsafe fn open(name: &Path) -> Result<Library, Rejection> {
    if !is_bare(name) {
        vet(name)?;
    }
    // SAFETY: the caller's promise.
    unsafe { Library::open(name) }.map_err(|error| match error {
        // The dynamic linker passes over a file for another architecture without a word.
        LoadError::NotFound(_) if let Some(reason) = fault_of_namesake(name) => reason,
        LoadError::NotFound(message) => Rejection::Missing(message),
        LoadError::Dependency(name) => Rejection::MissingDependency(name),
        LoadError::Other(message) => {
            fault_of_namesake(name).unwrap_or(Rejection::Unloadable(message))
        }
    })
}

/// Refuses, without loading it, a file on which the dynamic linker would hang, crash or be vague.
pub fn vet(path: &Path) -> Result<(), Rejection> {
    if os::LIBRARY_FORMAT.is_none() {
        return Ok(());
    }
    let (start, length) = match small_file::read_start(path, HEADER_ROOM) {
        Ok(read) => read,
        // The dynamic linker may yet find it, by expanding `$LIB`.
        Err(FileFault::Absent) => return Ok(()),
        Err(fault) => return Err(Rejection::BadLibraryFile(fault)),
    };
    match Headers::read_native(start.as_slice())?.mapped_length {
        needed if needed > length => Err(Rejection::Truncated { length, needed }),
        _ => Ok(()),
    }
}

/// What is wrong with the files of a bare name in the usual folders, if all are unusable.
fn fault_of_namesake(name: &Path) -> Option<Rejection> {
    let folders = if is_bare(name) { os::library_folders() } else { Vec::new() };
    let files = folders.iter().map(|folder| folder.join(name)).filter(|file| file.exists());
    let faults: Option<Vec<_>> = files.map(|file| vet(&file).err()).collect();
    faults?.into_iter().next()
}
