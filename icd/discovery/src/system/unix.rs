//! Linux, Android and macOS.

#![forbid(unsafe_code)]

use std::path::PathBuf;

use super::listed::RegistryList;

const ANDROID: bool = cfg!(target_os = "android");
const APPLE: bool = cfg!(target_vendor = "apple");

/// The file name of the loader that programs ask for.
pub const LOADER_NAME: &str = match (ANDROID, APPLE) {
    (true, _) => "libOpenCL.so",
    (_, true) => "libOpenCL.1.dylib",
    _ => "libOpenCL.so.1",
};
/// The file name of the backing library.
pub const BACKING_NAME: &str = if APPLE { "libGLESv2.dylib" } else { "libGLESv2.so" };
/// The plain library that is the back end when no driver gives a platform.
pub(crate) const LAST_RESORT: Option<&str> = match (ANDROID, usize::BITS) {
    (true, 64) => Some("/vendor/lib64/libOpenCL.so"),
    (true, _) => Some("/vendor/lib/libOpenCL.so"),
    (false, _) => None,
};

/// The machine's folder for `vendors/`, `layers/` and `clmux.toml`.
pub fn system_folder() -> Option<PathBuf> {
    Some(if ANDROID { "/system/vendor/Khronos/OpenCL" } else { "/etc/OpenCL" }.into())
}

/// Whether a library that gives itself this name is a loader. Python wheels carry one under a name
/// like `libOpenCL-1a2b3c4d.so.1`.
pub(crate) fn is_loader_name(name: &[u8]) -> bool {
    let usual: &[u8] = if APPLE { b"libOpenCL." } else { b"libOpenCL.so" };
    name.starts_with(usual) || name.starts_with(b"libOpenCL-")
}

/// The drivers that the system lists by other means than vendor files.
pub fn registered_drivers() -> Vec<RegistryList> {
    Vec::new()
}

/// The layers that the system lists by other means than layer files.
pub(crate) fn registered_layers() -> Vec<RegistryList> {
    Vec::new()
}

/// What may be the backing library on the system path, in the dynamic linker's order.
#[cfg(target_env = "gnu")]
pub(crate) fn system_backing() -> Vec<PathBuf> {
    use std::os::unix::fs::MetadataExt;

    let (name, mut met) = (std::path::Path::new(BACKING_NAME), Vec::new());
    let is_new = |file: &PathBuf| {
        let identity = file.metadata().map(|file| (file.dev(), file.ino())).ok();
        let is_new = identity.is_some() && !met.contains(&identity);
        met.push(identity);
        is_new
    };
    // The program may have loaded one already, from a folder of its own.
    let loaded = clmux_os::Module::called(name).map(|_| name.into());
    loaded.into_iter().chain(clmux_os::quick_linker_search(name).filter(is_new)).collect()
}

/// Here only the dynamic linker knows where it looks.
#[cfg(not(target_env = "gnu"))]
pub(crate) fn system_backing() -> Vec<PathBuf> {
    vec![BACKING_NAME.into()]
}
