//! The system's DLL loader.
//!
//! It is only ever given a full path. A bare name would match any loaded DLL of that name, and
//! would be looked for in the current directory.

use std::ffi::{CStr, OsString, c_void};
use std::mem::ManuallyDrop;
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::path::{self, Component, Path, PathBuf, Prefix};
use std::ptr::{self, NonNull};
use std::{env, fs, io, mem};

use libloading::os::windows as dll;
use windows_sys::Win32::Foundation::{ERROR_BAD_EXE_FORMAT, ERROR_MOD_NOT_FOUND, MAX_PATH};
use windows_sys::Win32::System::LibraryLoader::LoadLibraryExW;
use windows_sys::Win32::System::SystemInformation::GetSystemDirectoryW;

use super::files::file_identity;
use super::memory_file::MemoryFile;
use super::module;
use super::process::{NoDialogs, is_privileged};
use super::win32::wide;
use crate::names::is_bare;
use crate::types::{Binding, LoadError};

/// An open DLL, by its handle. Dropping it closes it.
pub struct Library(isize);

impl Library {
    /// What the library imports comes from its own folder or from System32. Each import names its
    /// DLL, so there is only one way to bind.
    ///
    /// # Safety
    /// The library's constructors run, and later its destructors.
    pub unsafe fn open(name: &Path, _binding: Binding) -> Result<Self, LoadError> {
        let _quiet = NoDialogs::begin();
        let file = find(name)?;
        // An image has no folder of its own, and the temporary one may hold anything.
        let own_folder = file.parent().filter(|_| !MemoryFile::is_one(&file));
        let search = dll::LOAD_LIBRARY_SEARCH_SYSTEM32
            | own_folder.map_or(0, |_| dll::LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR);
        // `libloading` would replace the thread's error mode for this call, and so turn on the
        // dialogs that we and the program have turned off. It does all the rest.
        let path = wide(for_system(&file));
        // SAFETY: the path ends with a NUL, and the caller accepts that the library's code runs.
        let handle = unsafe { LoadLibraryExW(path.as_ptr(), ptr::null_mut(), search) };
        if !handle.is_null() {
            return Ok(Self(handle.expose_provenance().cast_signed()));
        }
        let error = io::Error::last_os_error();
        Err(match error.raw_os_error().map(i32::cast_unsigned) {
            Some(ERROR_MOD_NOT_FOUND) => LoadError::Dependency(
                missing_import(&file, own_folder).unwrap_or("another DLL".into()),
            ),
            // The system's own text is "%1 is not a valid Win32 application".
            Some(ERROR_BAD_EXE_FORMAT) => LoadError::Other(
                "it or a DLL that it needs is damaged, or is for another architecture".into(),
            ),
            _ => LoadError::Other(error.to_string()),
        })
    }

    /// Whether a library of this name is mapped.
    pub fn is_loaded(name: &Path) -> bool {
        dll::Library::open_already_loaded(for_system(name)).is_ok()
    }

    /// A function or datum of this library.
    pub fn symbol(&self, name: &CStr) -> Option<NonNull<c_void>> {
        // SAFETY: the address is given no type.
        NonNull::new(unsafe { self.borrowed().get::<*mut c_void>(name) }.ok()?.as_raw_ptr())
    }

    /// The same number for every opening of one library.
    pub fn identity(&self) -> usize {
        self.0.cast_unsigned()
    }

    /// The file that was chosen.
    pub fn file(&self) -> Option<PathBuf> {
        module::file_of(ptr::with_exposed_provenance_mut(self.identity()))
    }

    /// Keeps the library mapped for the life of the process, whoever frees it.
    pub fn pin(self) {
        _ = self.borrowed().pin();
        mem::forget(self);
    }

    /// `libloading` shows its handle only by giving it up, so we keep the handle.
    fn borrowed(&self) -> ManuallyDrop<dll::Library> {
        // SAFETY: the handle is an open DLL's, and stays open.
        ManuallyDrop::new(unsafe { dll::Library::from_raw(self.0) })
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        drop(ManuallyDrop::into_inner(self.borrowed()));
    }
}

/// Keeps the module that holds this crate mapped for the life of the process.
pub fn pin_own_module() {
    if let Some(handle) = module::handle_at(crate::types::own_address()) {
        Library(handle.expose_provenance().cast_signed()).pin();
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
fn for_system(path: &Path) -> OsString {
    let plain: Vec<_> = path.as_os_str().encode_wide().collect();
    let (start, rest) = match path.components().next() {
        Some(Component::Prefix(start)) if plain.len() + 1 >= MAX_PATH as usize => {
            match start.kind() {
                Prefix::Disk(_) => (r"\\?\", &plain[..]),
                Prefix::UNC(..) => (r"\\?\UNC", &plain[1..]),
                _ => return path.into(),
            }
        }
        _ => return path.into(),
    };
    OsString::from_wide(&Vec::from_iter(start.encode_utf16().chain(rest.iter().copied())))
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

/// The folders in which a bare name is looked for, in order.
pub fn library_folders() -> Vec<PathBuf> {
    system32().into_iter().chain(library_path()).collect()
}

/// Text that changes when libraries are installed, or bare names are looked for elsewhere.
pub fn linker_state() -> String {
    library_folders().iter().map(|folder| file_identity(folder)).collect()
}

/// The folders for bare names that differ from program to program: its own, and those of `PATH`.
pub fn library_path() -> Vec<PathBuf> {
    let own = env::current_exe().ok().and_then(|program| Some(program.parent()?.into()));
    let path = env::var_os("PATH").filter(|_| !is_privileged());
    let listed = path.iter().flat_map(env::split_paths).filter(|folder| folder.is_absolute());
    own.into_iter().chain(listed).collect()
}
