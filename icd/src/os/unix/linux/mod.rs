//! Linux, and Android, which has its kernel and its file format.

mod memory;
mod memory_file;
mod module;

use std::path::{Path, PathBuf};

#[cfg(target_os = "android")]
pub(super) use libc::__errno as errno_location;
#[cfg(not(target_os = "android"))]
pub(super) use libc::__errno_location as errno_location;
pub(crate) use memory::*;
pub(crate) use memory_file::*;

use super::process::destructor;
use crate::binary::Format;

const ANDROID: bool = cfg!(target_os = "android");

/// The file name of the loader that programs ask for.
pub const LOADER_NAME: &str = if ANDROID { "libOpenCL.so" } else { "libOpenCL.so.1" };
/// The file name of the backing library.
pub const BACKING_NAME: &str = "libGLESv2.so";
/// The plain library that is the back end when no driver gives a platform.
pub(crate) const LAST_RESORT: Option<&str> = match (ANDROID, usize::BITS) {
    (true, 64) => Some("/vendor/lib64/libOpenCL.so"),
    (true, _) => Some("/vendor/lib/libOpenCL.so"),
    (false, _) => None,
};
/// The format of this system's libraries, if it is one that [`crate::binary`] reads.
pub(crate) const LIBRARY_FORMAT: Option<Format> = Some(Format::Elf);

pub(super) const SYSTEM_FOLDER: &str =
    if ANDROID { "/system/vendor/Khronos/OpenCL" } else { "/etc/OpenCL" };
pub(super) const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";
pub(super) const USUAL_FOLDERS: &[&str] = if ANDROID {
    &["/vendor/lib64", "/vendor/lib", "/system/lib64", "/system/lib"]
} else {
    &["/usr/local/lib", "/usr/lib", "/usr/lib64", "/usr/lib32"]
};

/// Whether the process has privileges that the user who started it lacks.
pub fn is_privileged() -> bool {
    const AT_SECURE: libc::c_ulong = 23;
    unsafe extern "C" {
        /// The `libc` crate lacks it for 32-bit Android.
        safe fn getauxval(kind: libc::c_ulong) -> libc::c_ulong;
    }
    getauxval(AT_SECURE) != 0
}

/// What to give the dynamic linker for the library `name`.
pub(super) fn for_linker(name: &Path) -> Option<PathBuf> {
    Some(name.into())
}

/// The library that the dynamic linker's message says it could not find or use.
pub(super) fn culprit<'a>(message: &'a str, asked_for: &str) -> Option<&'a str> {
    if ANDROID {
        Some(message.split_once("library \"")?.1.split_once("\" not found")?.0)
    } else {
        // glibc's message is translated, but always begins with the object that is at fault.
        let after_name = message.strip_prefix(asked_for).filter(|rest| rest.starts_with(": "));
        Some(&message[..after_name.map(|_| asked_for.len()).or_else(|| message.find(": "))?])
    }
}

/// The destructor is always in place.
pub(super) fn arrange_destructor() {}

#[used]
#[unsafe(link_section = ".fini_array")]
static DESTRUCTOR: extern "C" fn() = destructor;
