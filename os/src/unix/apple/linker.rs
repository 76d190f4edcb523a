//! What the dynamic linker is told, and what it says.

#![forbid(unsafe_code)]

use std::path::{Path, PathBuf};

use crate::names::is_bare;
use crate::system::library_path::library_folders;

/// What to give the dynamic linker for the library `name`. It would look for a bare name in the
/// current directory.
pub(crate) fn for_linker(name: &Path) -> Option<PathBuf> {
    if !is_bare(name) {
        return Some(name.into());
    }
    let folders = library_folders().into_iter();
    let folders = folders.filter(|folder| folder.is_absolute());
    let mut files = folders.map(|folder| folder.join(name));
    files.find(|file| file.is_file())
}

/// The library that the dynamic linker's message says it could not find or use.
pub(crate) fn culprit<'a>(message: &'a str, _asked_for: &str) -> Option<&'a str> {
    match message.split_once("Library not loaded: ") {
        Some((_, rest)) => rest.lines().next(),
        None => Some(message.strip_prefix("dlopen(")?.split_once(", 0x")?.0),
    }
}
