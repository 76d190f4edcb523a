//! Every call to the operating system that `std` does not cover, and every difference between
//! systems. Each system's module offers the same names.

use std::ops::Range;
use std::path::PathBuf;

use crate::Rejection;

#[cfg(any(windows, target_vendor = "apple"))]
mod temporary;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

/// A program or shared library that is mapped into this process.
pub(crate) struct Module {
    /// The name that it was loaded by.
    pub(crate) path: PathBuf,
    /// Where it lies, data included.
    pub(crate) span: Range<usize>,
    pub(crate) code: Vec<Range<usize>>,
    /// Whether it is the program itself.
    pub(crate) is_program: bool,
    /// Whether the name that it gives itself is one that OpenCL loaders use.
    pub(crate) has_loader_name: bool,
}

impl Module {
    /// The module that holds this crate.
    pub(crate) fn own() -> Option<Self> {
        Self::containing((Self::own as *const ()).addr())
    }

    pub(crate) fn is_own(&self) -> bool {
        self.has_code_at((Self::own as *const ()).addr())
    }

    pub(crate) fn is_loader(&self) -> bool {
        self.has_loader_name || self.is_own()
    }

    pub(crate) fn has_code_at(&self, address: usize) -> bool {
        self.code.iter().any(|code| code.contains(&address))
    }
}

/// Why the system would not load a library.
pub(crate) enum LoadError {
    /// It found nothing loadable by that name.
    NotFound(String),
    /// It could not load this other library, which that one needs.
    Dependency(String),
    Other(String),
}

/// A list of libraries that the system keeps outside the file system, as Windows does in its registry.
pub(crate) struct Roster {
    pub(crate) place: String,
    pub(crate) entries: Vec<Registered>,
}

pub(crate) struct Registered {
    /// Where it is listed.
    pub(crate) place: String,
    pub(crate) library: PathBuf,
    /// Why the entry does not count.
    pub(crate) refusal: Option<Rejection>,
}

/// No system maps memory in smaller units.
const PAGE: usize = 4096;

/// How many of the `length` bytes at `address` can be read.
pub(crate) fn readable_length(address: usize, length: usize) -> usize {
    let end = address.saturating_add(length);
    let mut pages = (address & !(PAGE - 1)..end).step_by(PAGE);
    let stop = pages.find(|&page| !is_page_readable(page)).unwrap_or(end);
    stop.saturating_sub(address)
}
