//! The name by which users know a driver.

#![forbid(unsafe_code)]

use std::fmt;
use std::path::Path;

/// What a driver is called: its vendor file's stem, or else its library's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DriverName {
    name: String,
    /// Whether a leading `lib` was dropped. Patterns match with it too.
    had_lib: bool,
    /// Whether it is the backing library, found by its name. Another loader reaches that one through
    /// a vendor file called `clmux`, so it answers to that too.
    is_backing: bool,
}

impl DriverName {
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), had_lib: false, is_backing: false }
    }

    /// `nvidia` for `nvidia.icd`.
    pub fn of_file(file: &Path) -> Self {
        Self::new(file.file_stem().unwrap_or_default().to_string_lossy())
    }

    /// `pocl` for `libpocl.so.2.10.0`.
    pub fn of_library(library: &Path) -> Self {
        let file = library.file_name().unwrap_or_default().to_string_lossy();
        let stem = file
            .split_once(".so.")
            .map_or_else(|| Self::of_file(library).name, |(stem, _)| stem.into());
        match stem.strip_prefix("lib") {
            Some(name) if !name.is_empty() => Self { had_lib: true, ..Self::new(name) },
            _ => Self::new(stem),
        }
    }

    /// `GLESv2`, for the backing library at `library`.
    pub(crate) fn of_backing(library: &Path) -> Self {
        Self { is_backing: true, ..Self::of_library(library) }
    }

    /// Whether `name`, which is in lower case, is this one or its alias.
    pub fn is(&self, name: &str) -> bool {
        self.name.to_lowercase() == name || self.alias() == Some(name)
    }

    /// Another name that chooses it.
    pub fn alias(&self) -> Option<&'static str> {
        self.is_backing.then_some("clmux")
    }

    pub fn as_str(&self) -> &str {
        &self.name
    }

    /// The name with its leading `lib`, if that was dropped.
    pub(crate) fn with_lib(&self) -> Option<String> {
        self.had_lib.then(|| format!("lib{self}"))
    }
}

impl fmt::Display for DriverName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.name)
    }
}
