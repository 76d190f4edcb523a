//! The prefix whose libraries this command uses.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use clmux_icd::Home;
use clmux_icd::os::LOADER_NAME;

use crate::{bundle, os};

/// What our loader answers to `CL_ICDL_VENDOR`, by which it is known without being loaded.
const VENDOR: &[u8] = b"The clmux authors";

pub(crate) struct Prefix {
    libraries: PathBuf,
}

impl Prefix {
    /// The one that the command itself is installed in, or else the one that it carries.
    pub(crate) fn locate() -> Result<Self> {
        let command = env::current_exe()?;
        let root = command.ancestors().nth(2).context("the command lies in no prefix")?;
        match Self::at(root) {
            Err(_) if bundle::is_carried() => Self::at(&bundle::unpack()?),
            own => own,
        }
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
    pub(crate) fn home(&self) -> Home {
        Home::of(&self.loader())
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
    file.is_file() && clmux_icd::library::vet(file).is_ok() && fs::read(file).is_ok_and(fits)
}
