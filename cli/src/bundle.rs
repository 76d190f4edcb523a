//! The shared libraries that a command from `cargo install` carries inside it.

#![forbid(unsafe_code)]

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result};
use clmux_icd::os::cache_folder;

use crate::supply::{self, Supply};

/// Each file under Cargo's name for it. Other builds carry none.
const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/bundle.rs"));

pub(crate) fn is_carried() -> bool {
    !FILES.is_empty()
}

pub(crate) fn file(name: &str) -> Option<&'static [u8]> {
    FILES.iter().find_map(|&(known, bytes)| (known == name).then_some(bytes))
}

pub(crate) fn holds(contents: &[u8]) -> bool {
    FILES.iter().any(|&(_, bytes)| bytes == contents)
}

/// A complete prefix in the user's cache. Each build has its own, so an upgrade changes no file
/// under a running program. Files appear whole, so runs at the same time need no lock.
pub(crate) fn unpack() -> Result<PathBuf> {
    let cache = cache_folder(|name| env::var_os(name))
        .context("the environment names no cache folder to unpack clmux's libraries into")?;
    let mut hasher = DefaultHasher::new();
    FILES.hash(&mut hasher);
    let name = format!("{}-{:016x}", env!("CARGO_PKG_VERSION"), hasher.finish());
    let (root, layout) = (cache.join("prefix").join(name), supply::layout());

    // A cache cleaner may have taken some files and left others.
    let is_there = |path: &PathBuf| fs::symlink_metadata(root.join(path)).is_ok();
    if !layout.parts().iter().all(|(path, _)| is_there(path)) {
        for (path, content) in layout.files(&Supply)?.iter().filter(|(path, _)| !is_there(path)) {
            let unpacked = content.place(&root.join(path));
            unpacked.with_context(|| format!("cannot unpack clmux into {}", root.display()))?;
        }
    }
    Ok(root)
}
