//! Finding the candidates for drivers and layers. Nothing is loaded here.

#![forbid(unsafe_code)]

pub mod pointer_file;

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use crate::choice::DriverName;
use crate::library::is_bare;
use crate::{FileFault, Home, Rejection, Settings, os};

/// Where a copy that serves as a driver lies, so that the dynamic linker never takes it for the loader.
pub const AS_DRIVER_FOLDER: &str = "clmux";
const VENDOR_FILE: &str = "icd";
const LAYER_FILE: &str = "lay";
const PREFIX_VENDORS: &str =
    if cfg!(windows) { r"etc\OpenCL\vendors" } else { "etc/OpenCL/vendors" };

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
        Self { name: DriverName::of_library(&library), source, library: Ok(library) }
    }

    fn of_file(file: PathBuf, library: Result<PathBuf, Rejection>) -> Self {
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

/// A folder or a registry key that was searched.
#[derive(Clone, Debug)]
pub struct Place {
    pub folder: PathBuf,
    /// What was looked for: `*.icd`, `*.lay`, the backing library's name or, in a key, `libraries`.
    pub pattern: String,
    /// The number of such files there.
    pub found: Result<usize, FileFault>,
}

/// Places and candidates, each in the order met.
#[derive(Default)]
pub struct Search {
    pub places: Vec<Place>,
    pub candidates: Vec<Candidate>,
}

impl Search {
    /// Every driver but the backing library.
    pub fn for_drivers(settings: &Settings, home: &Home) -> Self {
        let mut search = Self::default();
        for library in &settings.filenames {
            search.add_library(library, Source::Filenames);
        }
        if settings.vendors.is_empty() {
            for folder in vendor_folders(settings, home) {
                search.add_folder(&folder, VENDOR_FILE);
            }
            search.add_registered(os::registered_drivers());
        }
        for item in &settings.vendors {
            if item.is_dir() {
                search.add_folder(item, VENDOR_FILE);
            } else if !has_extension(item, VENDOR_FILE) {
                search.add_library(item, Source::Variable("OCL_ICD_VENDORS"));
            } else if is_bare(item) {
                search.add_file_by_name(item, &vendor_folders(settings, home));
            } else {
                search.add_file(item.clone());
            }
        }
        search
    }

    /// The libraries that may be the backing library. The first that is one ends the search.
    pub fn for_backing(settings: &Settings, home: &Home) -> Self {
        let mut search = Self::default();
        if let Some(library) = &settings.backend {
            search.add_library(library, Source::Backend);
            return search;
        }
        for folder in &home.folders {
            let library = folder.join(os::BACKING_NAME);
            let present = library.exists();
            let pattern = os::BACKING_NAME.into();
            search.places.push(Place {
                folder: folder.clone(),
                pattern,
                found: Ok(present.into()),
            });
            if present {
                search.add_library(&library, Source::BesideLoader);
            }
        }
        if let Some(library) = os::system_backing() {
            search.add_library(&library, Source::SystemPath);
        }
        search
    }

    /// The layers, from the one nearest the drivers to the one nearest the program.
    pub fn for_layers(settings: &Settings) -> Self {
        let mut search = Self::default();
        let usual = || Some(settings.system_folder.as_ref()?.join("layers"));
        if let Some(folder) = settings.layer_path.clone().or_else(usual) {
            search.add_folder(&folder, LAYER_FILE);
        }
        if settings.layer_path.is_none() {
            search.add_registered(os::registered_layers());
        }
        for library in &settings.layers {
            search.add_library(library, Source::Variable("OPENCL_LAYERS"));
        }
        search
    }

    fn add_library(&mut self, library: &Path, source: Source) {
        self.candidates.push(Candidate::of_library(library.to_owned(), source));
    }

    fn add_registered(&mut self, rosters: Vec<os::Roster>) {
        for os::Roster { place, entries } in rosters {
            let (pattern, found) = ("libraries".into(), Ok(entries.len()));
            self.places.push(Place { folder: place.into(), pattern, found });
            for os::Registered { place, library, refusal } in entries {
                let name = DriverName::of_library(&library);
                let (place, library) = match refusal {
                    Some(refusal) => (format!("{} in {place}", library.display()), Err(refusal)),
                    None => (place, Ok(library)),
                };
                self.candidates.push(Candidate { name, source: Source::Registry(place), library });
            }
        }
    }

    fn add_file(&mut self, file: PathBuf) {
        let library = pointer_file::read(&file).and_then(past_ourselves);
        self.candidates.push(Candidate::of_file(file, library));
    }

    fn add_file_by_name(&mut self, name: &Path, folders: &[PathBuf]) {
        let mut files = folders.iter().map(|folder| folder.join(name));
        match files.find(|file| file.symlink_metadata().is_ok()) {
            Some(file) => self.add_file(file),
            None => self
                .candidates
                .push(Candidate::of_file(name.into(), Err(Rejection::NoSuchVendorFile))),
        }
    }

    fn add_folder(&mut self, folder: &Path, extension: &str) {
        if self.places.iter().any(|place| place.folder == folder) {
            return;
        }
        let files = list(folder, extension);
        let found = files.as_ref().map(Vec::len).map_err(Clone::clone);
        self.places.push(Place { folder: folder.into(), pattern: format!("*.{extension}"), found });
        let earlier = self.candidates.len();
        for file in files.unwrap_or_default() {
            let hider =
                self.candidates[..earlier].iter().find_map(|candidate| match &candidate.source {
                    Source::File(first) if first.file_stem() == file.file_stem() => {
                        Some(first.clone())
                    }
                    _ => None,
                });
            match hider {
                Some(first) => {
                    self.candidates.push(Candidate::of_file(file, Err(Rejection::Hidden(first))))
                }
                None => self.add_file(file),
            }
        }
    }
}

/// The folders that are searched unless `OCL_ICD_VENDORS` is set.
pub fn vendor_folders(settings: &Settings, home: &Home) -> Vec<PathBuf> {
    let under = |folder: &Option<PathBuf>, name| folder.as_ref().map(|folder| folder.join(name));
    let system = under(&settings.system_folder, "vendors");
    // In the prefix `/` this is the system's folder, which `OPENCL_VENDOR_PATH` must replace.
    let own = under(&home.prefix, PREFIX_VENDORS).filter(|own| Some(own) != system.as_ref());
    let folders = [
        under(&settings.user_folder, "vendors"),
        own,
        under(&settings.pyopencl_home, ".libs"),
        settings.vendor_path.clone().or(system),
    ];
    folders.into_iter().flatten().collect()
}

/// `clmux install --as-driver` leads other loaders through a copy of us to the backing library
/// beside it. We go straight there.
fn past_ourselves(library: PathBuf) -> Result<PathBuf, Rejection> {
    let in_own_folder = library.parent().is_some_and(|folder| folder.ends_with(AS_DRIVER_FOLDER));
    if !in_own_folder || !library.ends_with(os::LOADER_NAME) {
        return Ok(library);
    }
    let backing = library.with_file_name(os::BACKING_NAME);
    if backing.exists() { Ok(backing) } else { Err(Rejection::ForOtherLoaders) }
}

/// The folder's entries with this extension, in name order.
fn list(folder: &Path, extension: &str) -> Result<Vec<PathBuf>, FileFault> {
    let entries = fs::read_dir(folder)?;
    let paths = entries.map_while(Result::ok).map(|entry| entry.path());
    let mut files: Vec<_> = paths.filter(|path| has_extension(path, extension)).collect();
    files.sort_unstable();
    Ok(files)
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}
