//! Finding the command's own prefix.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use clmux_discovery::Location;
use clmux_discovery::system::{LOADER_NAME, cache_folder};

use super::bundle;
use super::payload::{self, Payload};
use crate::os;

/// What our loader answers to `CL_ICDL_VENDOR`, by which it is known without being loaded.
const VENDOR: &[u8] = b"The clmux authors";

pub(crate) struct Prefix {
    libraries: PathBuf,
}

impl Prefix {
    /// The one that the command itself is installed in, or else the one that it carries.
    pub(crate) fn locate() -> Result<Self> {
        let command = os::own_executable()?;
        let root = command.ancestors().nth(2).context("the command lies in no prefix")?;
        match Self::at(root) {
            Err(_) if bundle::is_carried() => Self::at(&unpack()?),
            own => own,
        }
    }

    /// Where the files for a new prefix come from.
    #[cfg(unix)]
    pub(crate) fn payload() -> Result<Payload> {
        Ok(if bundle::is_carried() {
            Payload::Carried
        } else {
            Payload::In(Self::locate()?.libraries)
        })
    }

    fn at(root: &Path) -> Result<Self> {
        let libraries = os::library_folders_of(root)
            .into_iter()
            .find(|folder| is_our_loader(&folder.join(LOADER_NAME)))
            .with_context(|| {
                format!("clmux's {LOADER_NAME} is missing from {}; reinstall it", root.display())
            })?;
        Ok(Self { libraries })
    }

    /// The folder of the shared libraries.
    pub(crate) fn libraries(&self) -> PathBuf {
        self.libraries.clone()
    }

    pub(crate) fn loader(&self) -> PathBuf {
        self.libraries().join(LOADER_NAME)
    }

    /// Where the loader takes itself to be.
    pub(crate) fn location(&self) -> Location {
        Location::of(&self.loader())
    }
}

pub(crate) fn is_a_clmux_loader(bytes: &[u8]) -> bool {
    memchr::memmem::find(bytes, VENDOR).is_some()
}

/// A prefix such as `/usr` may hold other loaders, and ours for other architectures. A command
/// that carries a loader takes no older one that was installed beside it.
fn is_our_loader(file: &Path) -> bool {
    let fits = |bytes: Vec<u8>| {
        if bundle::is_carried() { bundle::holds(&bytes) } else { is_a_clmux_loader(&bytes) }
    };
    file.is_file()
        && clmux_discovery::library::check(file).is_ok()
        && fs::read(file).is_ok_and(fits)
}

/// A complete prefix in the user's cache. Each build has its own, so an upgrade changes no file
/// under a running program. Files appear whole, so runs at the same time need no lock.
fn unpack() -> Result<PathBuf> {
    let cache = cache_folder(|name| env::var_os(name))
        .context("the environment names no cache folder to unpack clmux's libraries into")?;
    let name = format!("{}-{:016x}", env!("CARGO_PKG_VERSION"), bundle::fingerprint());
    let (root, layout) = (cache.join("prefix").join(name), payload::layout());

    // A cache cleaner may have taken some files and left others.
    let is_there = |path: &PathBuf| fs::symlink_metadata(root.join(path)).is_ok();
    if !layout.parts().iter().all(|(path, _)| is_there(path)) {
        for (path, content) in
            layout.files(&Payload::Carried)?.iter().filter(|(path, _)| !is_there(path))
        {
            let unpacked = content.place(&root.join(path));
            unpacked.with_context(|| format!("cannot unpack clmux into {}", root.display()))?;
        }
    }
    Ok(root)
}
