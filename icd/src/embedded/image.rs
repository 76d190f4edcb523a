//! Loading a shared library from memory.

use std::ffi::CStr;
use std::ops::Range;
use std::path::{self, Path};
use std::{mem, slice};

use clmux_discovery::Rejection;
use clmux_discovery::files::binary::Format;
use clmux_discovery::library::{self, Library};
use clmux_dispatch::RawFn;
use clmux_os::{self as os, MemoryFile, without_fork};
use object::ReadRef;
use parking_lot::Mutex;

/// Files of images that were closed but are still mapped, as one is until the `dlclose` that ran
/// its owner's destructor has ended. Were the name reused now, it would load the old image.
static LINGERING: Mutex<Vec<MemoryFile>> = Mutex::new(Vec::new());

/// A loaded shared library. Dropping it closes it, and leaves no file behind.
pub struct Image {
    // In this order: the library is closed before its file.
    library: Library,
    _file: Option<ImageFile>,
}

struct ImageFile(Option<MemoryFile>);

impl Image {
    /// Loads a copy of `bytes`, which need not outlive this call.
    ///
    /// # Safety
    /// The library's constructors run, and later its destructors.
    pub unsafe fn from_bytes(bytes: &[u8]) -> Result<Self, Rejection> {
        if Format::NATIVE.is_some() {
            let (length, needed) =
                (bytes.len() as u64, library::native_headers(bytes)?.whole_length);
            if length < needed {
                return Err(Rejection::Truncated { length, needed });
            }
        }
        let file = file_with_unused_name(bytes)?;
        let (path, file) = (file.path(), ImageFile(Some(file)));
        // SAFETY: the caller accepts that the library's code runs.
        Ok(Self { library: unsafe { library::open(&path) }?, _file: Some(file) })
    }

    /// Loads the library at `path`, which is never searched for.
    ///
    /// # Safety
    /// The library's constructors run, and later its destructors.
    pub unsafe fn from_file(path: &Path) -> Result<Self, Rejection> {
        let path = path::absolute(path).map_err(|error| Rejection::Missing(error.to_string()))?;
        // SAFETY: the caller accepts that the library's code runs.
        Ok(Self { library: unsafe { library::open(&path) }?, _file: None })
    }

    /// The address of a function. It is good until the image is closed.
    pub fn function(&self, name: &CStr) -> Option<RawFn> {
        self.library.symbol(name)
    }

    /// The same as dropping it.
    pub fn close(self) {}

    pub(crate) fn library(&self) -> &Library {
        &self.library
    }
}

impl Drop for ImageFile {
    fn drop(&mut self) {
        without_fork(|| {
            // Not under the lock: another thread may hold the dynamic linker's, and want this one.
            let mut files = mem::take(&mut *LINGERING.lock());
            files.extend(self.0.take());
            files.retain(|file| os::Library::is_loaded(&file.path()));
            LINGERING.lock().extend(files);
        });
    }
}

/// Other code in the process may have loaded a library by a name that is free again.
fn file_with_unused_name(bytes: &[u8]) -> Result<MemoryFile, Rejection> {
    let mut taken = Vec::new();
    loop {
        let file =
            MemoryFile::new(bytes).map_err(|error| Rejection::NoRoomForImage(error.to_string()))?;
        if !os::Library::is_loaded(&file.path()) {
            return Ok(file);
        }
        taken.push(file);
    }
}

/// The length that the headers at `start` give their library, once found to be readable.
pub(super) fn length_at(start: *const u8) -> Result<usize, Rejection> {
    let needed = library::native_headers(Unbounded(start))?.whole_length;
    match os::readable_length(start.addr(), usize::try_from(needed).unwrap_or(usize::MAX)) {
        length if length as u64 == needed => Ok(length),
        length => Err(Rejection::Truncated { length: length as u64, needed }),
    }
}

/// Memory of unknown length, of which only what the headers lead to is read.
#[derive(Clone, Copy)]
struct Unbounded(*const u8);

impl<'a> ReadRef<'a> for Unbounded {
    fn len(self) -> Result<u64, ()> {
        Ok(u64::MAX)
    }

    fn read_bytes_at(self, offset: u64, size: u64) -> Result<&'a [u8], ()> {
        let (offset, size) =
            (usize::try_from(offset).or(Err(()))?, usize::try_from(size).or(Err(()))?);
        let address = self.0.addr().checked_add(offset).ok_or(())?;
        if os::readable_length(address, size) < size {
            return Err(());
        }
        // SAFETY: the bytes are readable, and `length_at` keeps none of them.
        Ok(unsafe { slice::from_raw_parts(self.0.with_addr(address), size) })
    }

    fn read_bytes_at_until(self, _: Range<u64>, _: u8) -> Result<&'a [u8], ()> {
        Err(())
    }
}
