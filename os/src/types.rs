//! The plain values that each system's module takes and gives.

#![forbid(unsafe_code)]

use std::ffi::OsStr;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// A program or shared library that is mapped into this process.
pub struct Module {
    /// The name that it was loaded by.
    pub path: PathBuf,
    /// Where it lies, data included.
    pub span: Range<usize>,
    pub code: Vec<Range<usize>>,
    /// Whether it is the program itself.
    pub is_program: bool,
    /// The name that it gives itself: its `SONAME`, or where there is no such thing its file's name.
    pub own_name: Vec<u8>,
}

impl Module {
    /// Whether it holds this copy of this crate.
    pub fn is_own(&self) -> bool {
        self.has_code_at(own_address())
    }

    pub fn has_code_at(&self, address: usize) -> bool {
        self.code.iter().any(|code| code.contains(&address))
    }
}

/// An address in the code of the module that holds this crate.
pub(crate) fn own_address() -> usize {
    (own_address as *const ()).addr()
}

/// Where a library that is being loaded looks first for the symbols that it needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binding {
    /// In the program and its libraries.
    Usual,
    /// In itself and its own dependencies: `RTLD_DEEPBIND`, where the system has it.
    Deep,
}

/// Why the system would not load a library.
pub enum LoadError {
    /// It found nothing loadable by that name.
    NotFound(String),
    /// It could not load this other library, which that one needs.
    Dependency(String),
    Other(String),
}

/// A child process to be started.
pub struct Invocation<'a> {
    pub program: &'a Path,
    pub arguments: &'a [&'a OsStr],
    /// Changes to this process's variables. The last for a name counts, and an empty value unsets it.
    pub variables: &'a [(&'a str, &'a OsStr)],
}
