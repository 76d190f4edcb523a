//! The names and folders of OpenCL's files.

#![forbid(unsafe_code)]

use std::path::{Path, PathBuf};

use windows_sys::Win32::System::Registry::KEY_WOW64_64KEY;

use super::key::Key;

/// The file name of the loader that programs ask for.
pub const LOADER_NAME: &str = "OpenCL.dll";
/// The file name of the backing library.
pub const BACKING_NAME: &str = "libGLESv2.dll";
/// The plain library that is the back end when no driver gives a platform.
pub(crate) const LAST_RESORT: Option<&str> = None;

/// The machine's folder for `vendors/`, `layers/` and `clmux.toml`.
///
/// Not `ProgramData`, where any user may make a folder; and not by a variable, which any user may set.
pub fn system_folder() -> Option<PathBuf> {
    let key = Key::of_machine(r"SOFTWARE\Microsoft\Windows\CurrentVersion", KEY_WOW64_64KEY)?;
    Some(Path::new(&key.text("ProgramFilesDir")?).join("OpenCL"))
}

/// Whether a DLL of this name is a loader. Python wheels carry one under a name like
/// `OpenCL-1a2b3c4d.dll`.
pub(crate) fn is_loader_name(name: &[u8]) -> bool {
    let name = name.to_ascii_lowercase();
    name == b"opencl.dll" || name.starts_with(b"opencl-")
}

/// What may be the backing library on the system path.
pub(crate) fn system_backing() -> Vec<PathBuf> {
    Vec::from_iter(clmux_os::system32().map(|folder| folder.join(BACKING_NAME)))
}
