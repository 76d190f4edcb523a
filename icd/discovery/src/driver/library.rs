//! Opening a library, or saying exactly why not.

use std::ffi::CStr;
use std::fs::File;
use std::path::{Path, PathBuf};

use clmux_dispatch::RawFn;
use clmux_os::{self as os, Binding, LoadError, Module, is_bare};
use object::ReadRef;

use crate::files::binary::{Architecture, Format, Headers};
use crate::files::{FileFault, small_file, symbols};
use crate::rejection::Rejection;

/// Linkers put the headers well within this many bytes.
const HEADER_ROOM: u64 = 2048;

/// An open driver, layer or loader. Dropping it closes it.
pub struct Library(os::Library);

impl Library {
    /// A function or datum of this library or, on Unix, of one that it needs.
    pub fn symbol(&self, name: &CStr) -> Option<RawFn> {
        RawFn::new(self.0.symbol(name)?.as_ptr())
    }

    /// The file that the dynamic linker chose.
    pub fn file(&self) -> Option<PathBuf> {
        self.0.file().or_else(|| {
            let entries =
                [c"clGetExtensionFunctionAddress", c"gCLIcdDispatchTable", c"clGetLayerInfo"];
            let entry = entries.into_iter().find_map(|name| self.symbol(name))?;
            Some(Module::containing(entry.address())?.path)
        })
    }

    /// The system's handle, which is the same for every opening of one library.
    pub fn identity(&self) -> usize {
        self.0.identity()
    }

    /// Keeps the library mapped for the life of the process.
    pub(crate) fn pin(self) {
        self.0.pin();
    }
}

/// # Safety
/// The library's constructors run, and later its destructors.
pub unsafe fn open(name: &Path) -> Result<Library, Rejection> {
    // SAFETY: the caller accepts that the library's code runs.
    unsafe { open_with(name, Binding::Usual) }
}

/// # Safety
/// As for [`open`].
pub unsafe fn open_with(name: &Path, binding: Binding) -> Result<Library, Rejection> {
    if is_bare(name) { check_bare(name) } else { check(name) }?;
    // SAFETY: the caller accepts that the library's code runs.
    unsafe { os::Library::open(name, binding) }.map(Library).map_err(|error| match error {
        // The dynamic linker passes over a file for another architecture without a word.
        LoadError::NotFound(_) if let Some(reason) = fault_of_namesakes(name) => reason,
        LoadError::NotFound(message) => Rejection::Missing(message),
        LoadError::Dependency(name) => Rejection::MissingDependency(name),
        LoadError::Other(message) => {
            fault_of_namesakes(name).unwrap_or(Rejection::Unloadable(message))
        }
    })
}

/// Refuses, without loading it, a file on which the dynamic linker would hang, crash or be vague.
pub fn check(path: &Path) -> Result<(), Rejection> {
    if Format::NATIVE.is_none() {
        return Ok(());
    }
    match read_checked(path) {
        // The dynamic linker may yet find it, by expanding `$LIB`.
        Ok(_) | Err(Rejection::BadLibraryFile(FileFault::Absent)) => Ok(()),
        Err(rejection) => Err(rejection),
    }
}

/// Whether the library at `path` may export `symbol`, as far as its file tells.
pub fn may_export(path: &Path, symbol: &CStr) -> Result<bool, Rejection> {
    if Format::NATIVE != Some(Format::Elf) || is_bare(path) {
        return Ok(true);
    }
    let (file, start) = read_checked(path)?;
    Ok(symbols::mentions(&file, &start, symbol).unwrap_or(true))
}

/// Reads a library's headers, and refuses what this process could not load.
pub fn native_headers<'a>(data: impl ReadRef<'a>) -> Result<Headers, Rejection> {
    let headers = Headers::read(data).filter(|headers| Some(headers.format) == Format::NATIVE);
    match headers.ok_or(Rejection::NotALibrary)? {
        headers if headers.architecture == Architecture::NATIVE => Ok(headers),
        headers => Err(Rejection::WrongArchitecture(headers.architecture)),
    }
}

/// The file and its start, if it is a whole library for this process.
fn read_checked(path: &Path) -> Result<(File, Vec<u8>), Rejection> {
    let (file, length) = small_file::open(path).map_err(Rejection::BadLibraryFile)?;
    let start =
        small_file::read(&file, length.min(HEADER_ROOM)).map_err(Rejection::BadLibraryFile)?;
    match native_headers(start.as_slice())?.mapped_length {
        needed if needed > length => Err(Rejection::Truncated { length, needed }),
        _ => Ok((file, start)),
    }
}

/// Refuses a bare name if the file that the dynamic linker would take for it would crash or hang it.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn check_bare(name: &Path) -> Result<(), Rejection> {
    use FileFault::{Absent, Forbidden, Special};
    use Rejection::{BadLibraryFile, Truncated, WrongArchitecture};

    let mut files = os::linker_search(name).map(|file| read_checked(&file).err());
    let is_passed_over = |fault: &_| {
        matches!(fault, Some(BadLibraryFile(Absent | Forbidden) | WrongArchitecture(_)))
    };
    match files.find(|fault| !is_passed_over(fault)).flatten() {
        Some(fault @ (Truncated { .. } | BadLibraryFile(Special)))
            if Module::called(name).is_none() =>
        {
            Err(fault)
        }
        _ => Ok(()),
    }
}

/// Elsewhere only the dynamic linker knows where it looks, or it checks the file itself.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn check_bare(_name: &Path) -> Result<(), Rejection> {
    Ok(())
}

/// What is wrong with the files of a bare name in the usual folders, if all are unusable.
fn fault_of_namesakes(name: &Path) -> Option<Rejection> {
    let folders = if is_bare(name) { os::library_folders() } else { Vec::new() };
    let files = folders.iter().map(|folder| folder.join(name)).filter(|file| file.exists());
    let faults: Option<Vec<_>> = files.map(|file| check(&file).err()).collect();
    faults?.into_iter().next()
}
