//! The system's DLL loader.
//!
//! It is only ever given a full path. A bare name would match any loaded DLL of that name, and
//! would be looked for in the current directory.

use std::ffi::{CStr, OsString};
use std::os::windows::ffi::OsStringExt;
use std::path::{self, Component, Path, PathBuf, Prefix};
use std::{env, fs, io, mem, ptr};

use clmux_dispatch::RawFn;
use windows_sys::Win32::Foundation::{ERROR_MOD_NOT_FOUND, FreeLibrary, HMODULE, MAX_PATH};
use windows_sys::Win32::System::LibraryLoader::{
    GetModuleHandleW, GetProcAddress, LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR,
    LOAD_LIBRARY_SEARCH_SYSTEM32, LoadLibraryExW,
};
use windows_sys::Win32::System::SystemInformation::GetSystemDirectoryW;

use super::{BACKING_NAME, MemoryFile, NoDialogs, file_identity, is_privileged, module, wide};
use crate::binary::Format;
use crate::library::is_bare;
use crate::os::LoadError;

/// The format of this system's libraries, if it is one that [`crate::binary`] reads.
pub(crate) const LIBRARY_FORMAT: Option<Format> = Some(Format::Pe);

/// An open DLL. Dropping it closes it.
pub struct Library(HMODULE);

// SAFETY: module handles work from any thread.
unsafe impl Send for Library {}
// SAFETY: as for `Send`.
unsafe impl Sync for Library {}

impl Library {
    /// What the library imports comes from its own folder or from System32.
    ///
    /// # Safety
    /// The library's constructors run, and later its destructors.
    pub(crate) unsafe fn open(name: &Path) -> Result<Self, LoadError> {
        let _quiet = NoDialogs::begin();
        let file = find(name)?;
        // An image has no folder of its own, and the temporary one may hold anything.
        let own_folder = file.parent().filter(|_| !MemoryFile::is_one(&file));
        let search = LOAD_LIBRARY_SEARCH_SYSTEM32
            | own_folder.map_or(0, |_| LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR);
        let path = for_system(&file);
        // SAFETY: the caller's promise, and the path ends with a NUL.
        let handle = unsafe { LoadLibraryExW(path.as_ptr(), ptr::null_mut(), search) };
        if !handle.is_null() {
            return Ok(Self(handle));
        }
        let error = io::Error::last_os_error();
        Err(if error.raw_os_error() == Some(ERROR_MOD_NOT_FOUND.cast_signed()) {
            LoadError::Dependency(missing_import(&file, own_folder).unwrap_or("another DLL".into()))
        } else {
            LoadError::Other(error.to_string())
        })
    }

    /// Whether a library of this name is mapped.
    pub(crate) fn is_loaded(name: &Path) -> bool {
        // SAFETY: the name ends with a NUL.
        !unsafe { GetModuleHandleW(for_system(name).as_ptr()) }.is_null()
    }

    /// A function or datum of this library.
    pub fn symbol(&self, name: &CStr) -> Option<RawFn> {
        // SAFETY: the handle is open, and the name a C string.
        RawFn::new(unsafe { GetProcAddress(self.0, name.as_ptr().cast()) }? as *mut _)
    }

    /// The same number for every opening of one library.
    pub(crate) fn identity(&self) -> usize {
        self.0.addr()
    }

    /// The file that was chosen.
    pub fn file(&self) -> Option<PathBuf> {
        module::file_of(self.0)
    }

    /// Keeps the library mapped for the life of the process, whoever frees it.
    pub(crate) fn pin(self) {
        module::pin(self.0.addr());
        mem::forget(self);
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and is closed once.
        unsafe { FreeLibrary(self.0) };
    }
}

/// The full path of the file that `name` means. As everywhere on Windows, `.dll` may be left out.
fn find(name: &Path) -> Result<PathBuf, LoadError> {
    let file = if name.extension().is_some() { name.into() } else { name.with_extension("dll") };
    let (found, complaint) = if is_bare(name) {
        let mut files = library_folders().into_iter().map(|folder| folder.join(&file));
        (files.find(|file| file.is_file()), "not in System32, the program's folder or PATH")
    } else {
        ([name.into(), file].into_iter().find(|file| file.is_file()), "no such file")
    };
    let found = found.and_then(|file| path::absolute(file).ok());
    found.ok_or_else(|| LoadError::NotFound(format!("{}: {complaint}", name.display())))
}

/// Unless the program has opted in, only the `\\?\` form of a path may be long.
fn for_system(path: &Path) -> Vec<u16> {
    let plain = wide(path);
    match path.components().next() {
        Some(Component::Prefix(start)) if plain.len() >= MAX_PATH as usize => match start.kind() {
            Prefix::Disk(_) => r"\\?\".encode_utf16().chain(plain).collect(),
            Prefix::UNC(..) => r"\\?\UNC".encode_utf16().chain(plain.into_iter().skip(1)).collect(),
            _ => plain,
        },
        _ => plain,
    }
}

/// The system does not say which DLL it missed, so this looks for each that `file` imports.
fn missing_import(file: &Path, own_folder: Option<&Path>) -> Option<String> {
    let system = system32();
    let is_there = |name: &str| {
        let mut folders = own_folder.into_iter().chain(system.as_deref());
        // The system maps these names to other DLLs.
        let is_api_set = ["api-", "ext-"].iter().any(|start| name.starts_with(start));
        is_api_set
            || Library::is_loaded(Path::new(name))
            || folders.any(|folder| folder.join(name).is_file())
    };
    module::imports(&fs::read(file).ok()?)?.into_iter().find(|name| !is_there(name))
}

/// For a 32-bit program, the system shows its 32-bit libraries here.
pub fn system32() -> Option<PathBuf> {
    let mut folder = [0; MAX_PATH as usize];
    // SAFETY: there is that much room.
    let length = unsafe { GetSystemDirectoryW(folder.as_mut_ptr(), MAX_PATH) };
    Some(OsString::from_wide(folder.get(..length as usize).filter(|_| length > 0)?).into())
}

/// The backing library on the system path.
pub(crate) fn system_backing() -> Option<PathBuf> {
    Some(system32()?.join(BACKING_NAME))
}

/// The folders in which a bare name is looked for, in order.
pub fn library_folders() -> Vec<PathBuf> {
    system32().into_iter().chain(library_path()).collect()
}

/// Text that changes when libraries are installed, or bare names are looked for elsewhere.
pub(crate) fn linker_state() -> String {
    library_folders().iter().map(|folder| file_identity(folder)).collect()
}

/// The folders for bare names that differ from program to program: its own, and those of `PATH`.
pub(crate) fn library_path() -> Vec<PathBuf> {
    let own = env::current_exe().ok().and_then(|program| Some(program.parent()?.into()));
    let path = env::var_os("PATH").filter(|_| !is_privileged());
    let listed = path.iter().flat_map(env::split_paths).filter(|folder| folder.is_absolute());
    own.into_iter().chain(listed).collect()
}
