//! The places that are searched, and their order.

use std::fs;
use std::path::{Path, PathBuf};

use clmux_os::is_bare;

use super::candidate::{Candidate, Source};
use super::folders::vendor_folders;
use super::location::Location;
use super::pointer_file;
use crate::files::FileFault;
use crate::platform::DriverName;
use crate::rejection::Rejection;
use crate::settings::Settings;
use crate::system::{self, RegistryList};

/// Where a copy that serves as a driver lies, so that the dynamic linker never takes it for the loader.
pub const AS_DRIVER_FOLDER: &str = "clmux";
const VENDOR_FILE: &str = "icd";
const LAYER_FILE: &str = "lay";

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
    pub fn for_drivers(settings: &Settings, location: &Location) -> Self {
        let mut search = Self::default();
        if settings.backend_only && settings.backend.is_some() {
            return search;
        }
        for library in &settings.filenames {
            search.add_driver(Candidate::of_library(library.clone(), Source::Filenames));
        }
        if settings.vendors.is_empty() {
            for folder in vendor_folders(settings, location) {
                search.add_folder(&folder, VENDOR_FILE);
            }
            search.add_registered(system::registered_drivers());
        }
        for item in &settings.vendors {
            if item.is_dir() {
                search.add_folder(item, VENDOR_FILE);
            } else if !has_extension(item, VENDOR_FILE) {
                let source = Source::Variable("OCL_ICD_VENDORS");
                search.add_driver(Candidate::of_library(item.clone(), source));
            } else if is_bare(item) {
                search.add_file_by_name(item, &vendor_folders(settings, location));
            } else {
                search.add_file(item.clone());
            }
        }
        search
    }

    /// The libraries that may be the backing library. The first that is one ends the search.
    pub fn for_backing(settings: &Settings, location: &Location) -> Self {
        let mut search = Self::for_own_backing(settings, location);
        if settings.backend.is_none() {
            search.candidates.extend(Self::for_system_backing(location));
        }
        search
    }

    /// Those of [`Self::for_backing`] that are on the system path, where searching takes longer.
    pub(crate) fn for_system_backing(location: &Location) -> Vec<Candidate> {
        let is_beside =
            |file: &PathBuf| location.folders.iter().any(|it| Some(&**it) == file.parent());
        let found = system::system_backing().into_iter().filter(|file| !is_beside(file));
        let mut candidates: Vec<_> =
            found.map(|library| Candidate::of_library(library, Source::SystemPath)).collect();
        if candidates.is_empty() {
            let absent = Candidate::of_library(system::BACKING_NAME.into(), Source::SystemPath);
            candidates.push(Candidate { library: Err(Rejection::NoBackingLibrary), ..absent });
        }
        candidates
    }

    /// The rest of them: the one that the settings name, or else those beside the loader.
    pub(crate) fn for_own_backing(settings: &Settings, location: &Location) -> Self {
        let mut search = Self::default();
        if let Some(library) = &settings.backend {
            search.add_library(library, Source::Backend);
            return search;
        }
        for folder in &location.folders {
            let library = folder.join(system::BACKING_NAME);
            let present = library.exists();
            let pattern = system::BACKING_NAME.into();
            search.places.push(Place {
                folder: folder.clone(),
                pattern,
                found: Ok(present.into()),
            });
            if present {
                search.add_library(&library, Source::BesideLoader);
            }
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
            search.add_registered(system::registered_layers());
        }
        for library in &settings.layers {
            search.add_library(library, Source::Variable("OPENCL_LAYERS"));
        }
        search
    }

    fn add_library(&mut self, library: &Path, source: Source) {
        self.candidates.push(Candidate::of_library(library.to_owned(), source));
    }

    fn add_registered(&mut self, lists: Vec<RegistryList>) {
        for RegistryList { place, entries } in lists {
            let (pattern, found) = ("libraries".into(), Ok(entries.len()));
            self.places.push(Place { folder: place.into(), pattern, found });
            self.candidates.extend(entries.iter().map(Candidate::of_registry_entry));
        }
    }

    fn add_file(&mut self, file: PathBuf) {
        let library = pointer_file::read(&file);
        self.add_driver(Candidate::of_file(file, library));
    }

    fn add_driver(&mut self, mut candidate: Candidate) {
        if let Some(backing) = candidate.library.as_deref().ok().and_then(backing_beside_own_copy) {
            candidate.name = DriverName::of_backing(&backing);
            candidate.library =
                Some(backing).filter(|it| it.exists()).ok_or(Rejection::ForOtherLoaders);
        }
        self.candidates.push(candidate);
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
            let hiding =
                self.candidates[..earlier].iter().find_map(|candidate| match &candidate.source {
                    Source::File(first) if first.file_stem() == file.file_stem() => {
                        Some(first.clone())
                    }
                    _ => None,
                });
            match hiding {
                Some(first) => {
                    self.candidates.push(Candidate::of_file(file, Err(Rejection::Hidden(first))))
                }
                None => self.add_file(file),
            }
        }
    }
}

/// `clmux install --as-driver` leads other loaders through a copy of us to the backing library
/// beside it. We go straight there.
fn backing_beside_own_copy(library: &Path) -> Option<PathBuf> {
    let in_own_folder = library.parent()?.ends_with(AS_DRIVER_FOLDER);
    (in_own_folder && library.ends_with(system::LOADER_NAME))
        .then(|| library.with_file_name(system::BACKING_NAME))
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
