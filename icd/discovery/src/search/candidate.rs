//! A library that may be a driver or a layer, and what named it.

use std::fmt;
use std::path::PathBuf;

use crate::platform::DriverName;
use crate::rejection::Rejection;
use crate::system::RegistryEntry;

/// What named a candidate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// `OCL_ICD_FILENAMES`, whose platforms stay first.
    Filenames,
    /// Another variable that names a library.
    Variable(&'static str),
    /// A vendor or layer file.
    File(PathBuf),
    /// A key of the Windows registry.
    Registry(String),
    /// `CLMUX_BACKEND`, which may name a plain library.
    Backend,
    /// The system's own plain library, when nothing else gave a platform.
    LastResort,
    /// The backing library's name, in the loader's folder.
    BesideLoader,
    /// The backing library's name, on the system path.
    SystemPath,
    /// The program, through `clmux.h`.
    Embedded,
}

impl Source {
    /// Whether nobody asked for the candidate: it only has the backing library's name.
    pub fn is_guess(&self) -> bool {
        matches!(self, Self::BesideLoader | Self::SystemPath)
    }

    /// Whether the candidate may be a plain library.
    pub fn admits_plain(&self) -> bool {
        matches!(self, Self::Backend | Self::LastResort)
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Filenames => f.write_str("OCL_ICD_FILENAMES"),
            Self::Variable(name) => f.write_str(name),
            Self::File(path) => path.display().fmt(f),
            Self::Registry(key) => f.write_str(key),
            Self::Backend => f.write_str("CLMUX_BACKEND"),
            Self::LastResort => f.write_str("the system, as a last resort"),
            Self::BesideLoader => f.write_str("the loader's folder"),
            Self::SystemPath => f.write_str("the system path"),
            Self::Embedded => f.write_str("the program"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Candidate {
    pub name: DriverName,
    pub source: Source,
    /// The library to load, or why the source gave none.
    pub library: Result<PathBuf, Rejection>,
}

impl Candidate {
    pub fn of_library(library: PathBuf, source: Source) -> Self {
        let name = if source.is_guess() { DriverName::of_backing } else { DriverName::of_library };
        Self { name: name(&library), source, library: Ok(library) }
    }

    pub fn of_registry_entry(RegistryEntry { place, library, refusal }: &RegistryEntry) -> Self {
        let name = DriverName::of_library(library);
        let (place, library) = match refusal {
            Some(refusal) => (format!("{} in {place}", library.display()), Err(refusal.clone())),
            None => (place.clone(), Ok(library.clone())),
        };
        Self { name, source: Source::Registry(place), library }
    }

    pub(super) fn of_file(file: PathBuf, library: Result<PathBuf, Rejection>) -> Self {
        Self { name: DriverName::of_file(&file), source: Source::File(file), library }
    }
}

impl fmt::Display for Candidate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.library {
            Ok(library) => write!(f, "{} (from {})", library.display(), self.source),
            Err(_) => self.source.fmt(f),
        }
    }
}
