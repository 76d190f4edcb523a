//! The folders in which libraries lie.

#![forbid(unsafe_code)]

use std::path::PathBuf;
use std::{env, fs};

use super::files::file_identity;
use super::hwcaps::searched_in;

const APPLE: bool = cfg!(target_vendor = "apple");
const LIBRARY_PATH: &str = if APPLE { "DYLD_LIBRARY_PATH" } else { "LD_LIBRARY_PATH" };
const USUAL_FOLDERS: &[&str] = if APPLE {
    &["/opt/homebrew/lib", "/usr/local/lib", "/usr/lib"]
} else if cfg!(target_os = "android") {
    &["/vendor/lib64", "/vendor/lib", "/system/lib64", "/system/lib"]
} else {
    &["/usr/local/lib", "/usr/lib", "/usr/lib64", "/usr/lib32"]
};

/// Folders where a library of a bare name may lie, for this architecture or another.
pub fn library_folders() -> Vec<PathBuf> {
    let multiarch = fs::read_dir("/usr/lib").into_iter().flatten().flatten();
    let multiarch =
        multiarch.filter(|entry| entry.file_name().to_string_lossy().contains("-linux-"));
    let usual = USUAL_FOLDERS.iter().map(PathBuf::from);
    let folders = library_path().into_iter().chain(multiarch.map(|entry| entry.path()));
    folders.chain(usual).flat_map(searched_in).collect()
}

/// Text that changes when libraries are installed, or the dynamic linker is sent elsewhere.
pub fn linker_state() -> String {
    let places = library_path().into_iter().chain(["/etc/ld.so.cache".into()]);
    places.map(|place| file_identity(&place)).collect()
}

/// The folders that the user has put in front of the dynamic linker's own.
pub fn library_path() -> Vec<PathBuf> {
    env::var_os(LIBRARY_PATH)
        .filter(|list| !list.is_empty())
        .iter()
        .flat_map(env::split_paths)
        .collect()
}
