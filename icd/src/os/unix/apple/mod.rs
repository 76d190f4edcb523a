//! macOS.

mod memory;
mod module;

use std::path::{Path, PathBuf};

pub(super) use libc::__error as errno_location;
pub(crate) use memory::*;

use super::library_folders;
use super::process::destructor;
use crate::binary::Format;
use crate::library::is_bare;

/// The file name of the loader that programs ask for.
pub const LOADER_NAME: &str = "libOpenCL.1.dylib";
/// The file name of the backing library.
pub const BACKING_NAME: &str = "libGLESv2.dylib";
/// The plain library that is the back end when no driver gives a platform.
pub(crate) const LAST_RESORT: Option<&str> = None;
/// The format of this system's libraries, if it is one that [`crate::binary`] reads.
pub(crate) const LIBRARY_FORMAT: Option<Format> = None;

pub(super) const SYSTEM_FOLDER: &str = "/etc/OpenCL";
pub(super) const LIBRARY_PATH: &str = "DYLD_LIBRARY_PATH";
pub(super) const USUAL_FOLDERS: &[&str] = &["/opt/homebrew/lib", "/usr/local/lib", "/usr/lib"];

/// Whether the process has privileges that the user who started it lacks.
pub fn is_privileged() -> bool {
    // SAFETY: it takes nothing.
    unsafe { libc::issetugid() != 0 }
}

/// What to give the dynamic linker for the library `name`. It would look for a bare name in the
/// current directory.
pub(super) fn for_linker(name: &Path) -> Option<PathBuf> {
    if !is_bare(name) {
        return Some(name.into());
    }
    let folders = library_folders().into_iter();
    let folders = folders.filter(|folder| folder.is_absolute());
    let mut files = folders.map(|folder| folder.join(name));
    files.find(|file| file.is_file())
}

/// The library that the dynamic linker's message says it could not find or use.
pub(super) fn culprit<'a>(message: &'a str, _asked_for: &str) -> Option<&'a str> {
    match message.split_once("Library not loaded: ") {
        Some((_, rest)) => rest.lines().next(),
        None => Some(message.strip_prefix("dlopen(")?.split_once(", 0x")?.0),
    }
}

/// Apple's linker has given up the section for destructors.
pub(super) fn arrange_destructor() {
    // SAFETY: a library with thread-locals, as this one has, is never unloaded.
    unsafe { libc::atexit(destructor) };
}
