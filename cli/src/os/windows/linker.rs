//! Where programs find DLLs: in their own folder, then in System32, then on `PATH`.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use clmux_discovery::library::check;
use clmux_discovery::system::LOADER_NAME;
use clmux_os::{checked, is_bare, real_path, system32};
use windows_registry::HSTRING;
use windows_sys::Win32::System::LibraryLoader::SetDllDirectoryW;

use super::quote;
use crate::text;

/// The names by which programs ask for a loader.
pub(crate) const LOADER_NAMES: &[&str] = &[LOADER_NAME];

/// The files of this name that this architecture can load, in order, for a program in any folder.
pub(crate) fn files_named(name: &Path) -> Vec<PathBuf> {
    let folders = system32().into_iter().chain(path()).filter(|folder| folder.is_absolute());
    let files = folders.map(|folder| folder.join(name));
    files.filter(|file| file.is_file() && check(file).is_ok()).collect()
}

/// What to open, to get the library that any program gets by this name. The name itself would
/// give this command the one in its own folder, or in the current one.
pub(crate) fn as_programs_find(name: &Path) -> Option<PathBuf> {
    if is_bare(name) { files_named(name).into_iter().next() } else { Some(name.into()) }
}

/// A line that has programs get `loader` before any other. None can beat one in System32.
pub(crate) fn prefer_loader(loader: &Path) -> Option<String> {
    let first = format!("{};", loader.parent()?.display());
    let is_beaten = system32()?.join(LOADER_NAME).exists();
    (!is_beaten).then(|| format!("$env:PATH = {} + $env:PATH", quote(first)))
}

/// Children inherit a folder that comes before System32. `PATH` serves those that drop it.
pub(crate) fn use_loader(command: &mut Command, loader: &Path) -> Result<()> {
    let folder = loader.parent().context("the loader lies in no folder")?;
    // SAFETY: the string ends with a NUL.
    checked(unsafe { SetDllDirectoryW(HSTRING::from(folder).as_ptr()) })?;
    let others = path().into_iter().filter(|other| other != folder);
    command.env("PATH", env::join_paths([folder.into()].into_iter().chain(others))?);

    let own = loader_beside(Path::new(command.get_program()));
    if let Some(own) = own.filter(|own| real_path(own).ok() != real_path(loader).ok()) {
        text::remark(format_args!("the program gets its own {}, not clmux's", own.display()));
    }
    Ok(())
}

fn loader_beside(program: &Path) -> Option<PathBuf> {
    let file = if is_bare(program) {
        // `Command` adds this extension, and heeds no PATHEXT.
        let extension = program.extension().unwrap_or("exe".as_ref());
        which::which(program.with_extension(extension)).ok()?
    } else {
        program.into()
    };
    Some(file.with_file_name(LOADER_NAME)).filter(|loader| loader.is_file())
}

/// The folders of `PATH`.
fn path() -> Vec<PathBuf> {
    env::var_os("PATH").iter().flat_map(env::split_paths).collect()
}

/// The file of this name that `PATH` leads to.
pub(crate) fn on_library_path(name: &Path) -> Option<PathBuf> {
    files_named(name).into_iter().next().filter(|file| file.parent() != system32().as_deref())
}
