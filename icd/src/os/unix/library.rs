//! The dynamic linker.

use std::ffi::{CStr, c_void};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::{env, fs};

use clmux_dispatch::RawFn;
use libloading::os::unix as dl;

use super::system::{self, BACKING_NAME, LIBRARY_PATH, USUAL_FOLDERS};
use crate::os::{LoadError, file_identity};

/// An open shared library. Dropping it closes it.
pub struct Library(*mut c_void);

// SAFETY: the dynamic linker's handles work from any thread.
unsafe impl Send for Library {}
// SAFETY: as for `Send`.
unsafe impl Sync for Library {}

impl Library {
    /// # Safety
    /// The library's constructors run, and later its destructors.
    pub(crate) unsafe fn open(name: &Path) -> Result<Self, LoadError> {
        let nowhere = || LoadError::NotFound(format!("{}: no such file", name.display()));
        let name = &system::for_linker(name).ok_or_else(nowhere)?;
        // Lazy binding, as under ocl-icd: some drivers name functions that they never call.
        // SAFETY: the caller's promise.
        let opened = unsafe { dl::Library::open(Some(name), dl::RTLD_LAZY | dl::RTLD_LOCAL) };
        opened.map(|library| Self(library.into_raw())).map_err(|error| match error {
            libloading::Error::DlOpen { source } => explain(name, source.to_string()),
            other => LoadError::Other(other.to_string()),
        })
    }

    /// Whether a library of this name is mapped.
    pub(crate) fn is_loaded(name: &Path) -> bool {
        // SAFETY: with `RTLD_NOLOAD` nothing is loaded, so none of its code runs.
        unsafe { dl::Library::open(Some(name), dl::RTLD_LAZY | libc::RTLD_NOLOAD) }.is_ok()
    }

    /// A function or datum of this library or, failing that, of one that it needs.
    pub fn symbol(&self, name: &CStr) -> Option<RawFn> {
        // SAFETY: the handle is open and stays so, and the address is given no type.
        let symbol =
            unsafe { ManuallyDrop::new(dl::Library::from_raw(self.0)).get::<*mut c_void>(name) };
        RawFn::new(symbol.ok()?.as_raw_ptr())
    }

    /// The same number for every opening of one library.
    pub(crate) fn identity(&self) -> usize {
        self.0.addr()
    }

    /// The file that the dynamic linker chose.
    #[cfg(target_os = "linux")]
    pub fn file(&self) -> Option<PathBuf> {
        let mut map = std::ptr::null::<[*const libc::c_char; 2]>();
        // SAFETY: the handle is open, and the second word of a link map is its name.
        let name = unsafe {
            let found = libc::dlinfo(self.0, libc::RTLD_DI_LINKMAP, (&raw mut map).cast()) == 0;
            found.then(|| CStr::from_ptr((*map)[1]))?
        };
        Some(super::path_from_bytes(name.to_bytes()))
    }

    /// The file that the dynamic linker chose. Here it tells only of addresses, not of handles.
    #[cfg(not(target_os = "linux"))]
    pub fn file(&self) -> Option<PathBuf> {
        let entries = [c"clGetExtensionFunctionAddress", c"gCLIcdDispatchTable", c"clGetLayerInfo"];
        let entry = entries.into_iter().find_map(|name| self.symbol(name))?;
        Some(crate::os::Module::containing(entry.address())?.path)
    }

    /// Keeps the library mapped for the life of the process.
    pub(crate) fn pin(self) {
        std::mem::forget(self);
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        // SAFETY: the handle came from `into_raw`, and is closed once.
        drop(unsafe { dl::Library::from_raw(self.0) });
    }
}

fn explain(name: &Path, message: String) -> LoadError {
    let is_library = |culprit: &str| culprit.contains(env::consts::DLL_SUFFIX);
    match system::culprit(&message, &name.to_string_lossy()) {
        Some(culprit) if culprit == name.to_string_lossy() => {
            if name.is_absolute() && name.exists() {
                LoadError::Other(message)
            } else {
                LoadError::NotFound(message)
            }
        }
        Some(culprit) if is_library(culprit) && !Path::new(culprit).exists() => {
            LoadError::Dependency(culprit.to_owned())
        }
        _ => LoadError::Other(message),
    }
}

/// The backing library on the system path.
pub(crate) fn system_backing() -> Option<PathBuf> {
    Some(BACKING_NAME.into())
}

/// Folders where a library of a bare name may lie, for this architecture or another.
pub fn library_folders() -> Vec<PathBuf> {
    let multiarch = fs::read_dir("/usr/lib").into_iter().flatten().flatten();
    let multiarch =
        multiarch.filter(|entry| entry.file_name().to_string_lossy().contains("-linux-"));
    let usual = USUAL_FOLDERS.iter().map(PathBuf::from);
    library_path().into_iter().chain(multiarch.map(|entry| entry.path())).chain(usual).collect()
}

/// Text that changes when libraries are installed, or the dynamic linker is sent elsewhere.
pub(crate) fn linker_state() -> String {
    let places = library_path().into_iter().chain(["/etc/ld.so.cache".into()]);
    places.map(|place| file_identity(&place)).collect()
}

/// The folders that the user has put in front of the dynamic linker's own.
pub(crate) fn library_path() -> Vec<PathBuf> {
    env::var_os(LIBRARY_PATH).iter().flat_map(env::split_paths).collect()
}
