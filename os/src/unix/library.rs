//! The dynamic linker.

use std::env;
use std::ffi::{CStr, c_void};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;

use libloading::os::unix as dl;

use super::kernel;
use crate::types::{Binding, LoadError};

/// An open shared library. Dropping it closes it.
pub struct Library(*mut c_void);

// SAFETY: the dynamic linker's handles work from any thread.
unsafe impl Send for Library {}
// SAFETY: as for `Send`.
unsafe impl Sync for Library {}

impl Library {
    /// # Safety
    /// The library's constructors run, and later its destructors.
    pub unsafe fn open(name: &Path, binding: Binding) -> Result<Self, LoadError> {
        let nowhere = || LoadError::NotFound(format!("{}: no such file", name.display()));
        let name = &kernel::for_linker(name).ok_or_else(nowhere)?;
        let deep = match binding {
            #[cfg(target_env = "gnu")]
            Binding::Deep => libc::RTLD_DEEPBIND,
            _ => 0,
        };
        // Lazy binding, as under ocl-icd: some drivers name functions that they never call.
        // SAFETY: the caller accepts that the library's code runs.
        let opened =
            unsafe { dl::Library::open(Some(name), dl::RTLD_LAZY | dl::RTLD_LOCAL | deep) };
        opened.map(|library| Self(library.into_raw())).map_err(|error| match error {
            libloading::Error::DlOpen { source } => explain(name, source.to_string()),
            other => LoadError::Other(other.to_string()),
        })
    }

    /// Whether a library of this name is mapped.
    pub fn is_loaded(name: &Path) -> bool {
        // SAFETY: with `RTLD_NOLOAD` nothing is loaded, so none of its code runs.
        unsafe { dl::Library::open(Some(name), dl::RTLD_LAZY | libc::RTLD_NOLOAD) }.is_ok()
    }

    /// A function or datum of this library or, failing that, of one that it needs.
    pub fn symbol(&self, name: &CStr) -> Option<NonNull<c_void>> {
        // SAFETY: the handle is open and stays so, and the address is given no type.
        let symbol =
            unsafe { ManuallyDrop::new(dl::Library::from_raw(self.0)).get::<*mut c_void>(name) };
        NonNull::new(symbol.ok()?.as_raw_ptr())
    }

    /// The same number for every opening of one library.
    pub fn identity(&self) -> usize {
        self.0.addr()
    }

    /// The file that the dynamic linker chose. `None` with any C library but glibc.
    pub fn file(&self) -> Option<PathBuf> {
        cfg_select! {
            all(target_os = "linux", target_env = "gnu") => {
                let mut map = std::ptr::null::<[*const libc::c_char; 2]>();
                // SAFETY: the handle is open, and the second word of a link map is its name.
                let name = unsafe {
                    let found = libc::dlinfo(self.0, libc::RTLD_DI_LINKMAP, (&raw mut map).cast()) == 0;
                    found.then(|| CStr::from_ptr((*map)[1]))?
                };
                Some(super::files::path_from_bytes(name.to_bytes()))
            }
            _ => { None }
        }
    }

    /// Keeps the library mapped for the life of the process.
    pub fn pin(self) {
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
    match kernel::culprit(&message, &name.to_string_lossy()) {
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
