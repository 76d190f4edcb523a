//! Where the dynamic linker finds libraries.

#![forbid(unsafe_code)]

use std::path::{Path, PathBuf};

use clmux_discovery::library::check;
use clmux_discovery::system::LOADER_NAME;
#[cfg(target_env = "gnu")]
use clmux_os::in_linker_cache;
use clmux_os::{library_folders, library_path, searched_in};

use super::{output_of, put_first};

/// The loader's name for linking, which some programs also ask for, and first.
pub(super) const LINK_NAME: &str = "libOpenCL.so";

/// The names by which programs ask for a loader.
pub(crate) const LOADER_NAMES: &[&str] = &[LOADER_NAME, LINK_NAME];

/// The files of this name that this architecture can load, in the dynamic linker's order.
pub(crate) fn files_named(name: &Path) -> Vec<PathBuf> {
    let by_variable = by_variable().map(|folder| folder.join(name));
    let cached = name.file_name().and_then(|it| in_linker_cache(it.as_ref())).into_iter().flatten();
    let usual = library_folders().into_iter().map(|folder| folder.join(name));
    let files = by_variable.chain(cached.filter(|file| file.ends_with(name))).chain(usual);
    files.filter(|file| file.is_file() && check(file).is_ok()).collect()
}

/// Only glibc keeps one.
#[cfg(not(target_env = "gnu"))]
fn in_linker_cache(_name: &Path) -> Option<Vec<PathBuf>> {
    None
}

/// The file of this name that `LD_LIBRARY_PATH` leads to.
pub(crate) fn on_library_path(name: &Path) -> Option<PathBuf> {
    files_named(name)
        .into_iter()
        .next()
        .filter(|file| by_variable().any(|it| it.join(name) == *file))
}

/// Whether the file lies in a folder of `LD_LIBRARY_PATH`.
pub(super) fn library_path_has(file: &Path) -> bool {
    by_variable().any(|folder| file.parent() == Some(&folder))
}

fn by_variable() -> impl Iterator<Item = PathBuf> {
    library_path().into_iter().flat_map(searched_in)
}

/// What to open, to get the library that any program gets by this name.
pub(crate) fn as_programs_find(name: &Path) -> Option<PathBuf> {
    Some(name.into())
}

/// A line that has programs get `loader` before any other on the library path.
pub(crate) fn prefer_loader(loader: &Path) -> Option<String> {
    put_first("LD_LIBRARY_PATH", loader.parent()?)
}

/// Whether `ldconfig` would have programs get `loader`, and no other file of its name.
pub(crate) fn ldconfig_would_choose(loader: &Path) -> bool {
    // With these options it writes nothing, and names its folders in order as `PATH: (from …)`.
    let listing = output_of("ldconfig", ["-N", "-X", "-v"]).unwrap_or_default();
    let folders = listing.lines().filter_map(|line| Some(line.split_once(':')?.0));
    let mut files = folders.map(|folder| Path::new(folder).join(LOADER_NAME));
    let first = files.find(|file| file.is_absolute() && file.is_file() && check(file).is_ok());
    first.is_some_and(|first| first.canonicalize().ok() == loader.canonicalize().ok())
}
