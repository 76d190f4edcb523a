//! Making a program use our loader, however it asks for one.
//!
//! `LD_PRELOAD` wins over a loader that the program links to, even a private copy under another
//! name. `LD_LIBRARY_PATH` is for the program that opens `libOpenCL.so` itself.

#![forbid(unsafe_code)]

use std::ffi::{OsStr, OsString};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use clmux_discovery::system::{LOADER_NAME, cache_folder};
use clmux_os::library_path;

use super::files::entries;
use super::{LINK_NAME, LOADER_NAMES};

pub(crate) fn use_loader(command: &mut Command, loader: &Path) -> Result<()> {
    ensure!(!cfg!(target_vendor = "apple"), "on macOS a program cannot be given another loader");
    let folder = folder_for(loader)?;
    let ours = folder.join(LOADER_NAME);

    // Ours goes last, since a sanitiser insists on being first.
    let preloaded = env::var_os("LD_PRELOAD").unwrap_or_default();
    let items = preloaded.as_bytes().split(|byte| b" :".contains(byte)).map(OsStr::from_bytes);
    let kept = items.map(Path::new).filter(|item| {
        item.file_name().is_some_and(|name| !name.as_bytes().starts_with(LINK_NAME.as_bytes()))
    });
    command.env("LD_PRELOAD", env::join_paths(kept.chain([&*ours]))?);
    command.env("ASAN_OPTIONS", with_asan_lenient(env::var_os("ASAN_OPTIONS").unwrap_or_default()));

    let others = library_path().into_iter().filter(|other| *other != folder);
    command.env("LD_LIBRARY_PATH", env::join_paths([folder.clone()].into_iter().chain(others))?);
    Ok(())
}

/// AddressSanitizer ends a program that links to it, if any library is preloaded before it.
fn with_asan_lenient(given: OsString) -> OsString {
    const LENIENT: &str = "verify_asan_link_order=0:";
    if given.as_bytes().starts_with(LENIENT.as_bytes()) {
        return given;
    }
    [LENIENT.as_ref(), &*given].join(OsStr::new(""))
}

/// A folder with the loader under both its names: its own if that will do, or else one of links.
fn folder_for(loader: &Path) -> Result<PathBuf> {
    let own = loader.parent().filter(|folder| is_spellable(folder));
    if let Some(own) = own.filter(|folder| holds_only_ours(folder)) {
        return Ok(own.into());
    }
    let runtime = env::var_os("XDG_RUNTIME_DIR").map(|folder| Path::new(&folder).join("clmux"));
    let homes = cache_folder(|name| env::var_os(name)).into_iter().chain(runtime);
    let linked = homes.filter(|home| is_spellable(home)).find_map(|home| link_in(&home, loader));
    linked.or(own.map(Path::to_owned)).with_context(|| {
        format!(
            "the dynamic linker cannot preload {}, whose path has a space, `:`, `;` or `$`, and \
             there is no folder for a link to it; set XDG_CACHE_HOME to a writable one without these",
            loader.display()
        )
    })
}

/// The dynamic linker splits its lists at these characters or expands them, and has no escape.
fn is_spellable(folder: &Path) -> bool {
    folder.is_absolute() && !folder.as_os_str().as_bytes().iter().any(|byte| b" :;$".contains(byte))
}

/// A folder such as `/usr/lib` must not come first: it would displace a program's other libraries.
fn holds_only_ours(folder: &Path) -> bool {
    let foreign = |name: &str| {
        name.contains(".so") && !name.starts_with(LINK_NAME) && !name.starts_with("libclmux")
    };
    let real = |name| fs::canonicalize(folder.join(name)).ok();
    real(LINK_NAME) == real(LOADER_NAME) && entries(folder, foreign).is_empty()
}

fn link_in(home: &Path, loader: &Path) -> Option<PathBuf> {
    let mut hasher = DefaultHasher::new();
    loader.hash(&mut hasher);
    let folder = home.join(format!("links/{:016x}", hasher.finish()));
    fs::create_dir_all(&folder).ok()?;
    let linked = LOADER_NAMES.iter().map(|name| folder.join(name)).all(|link| {
        // An earlier run, or one at the same time, may have made it.
        _ = symlink(loader, &link);
        fs::read_link(link).is_ok_and(|target| target == loader)
    });
    linked.then_some(folder)
}
