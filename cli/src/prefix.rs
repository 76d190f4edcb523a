//! The prefix whose libraries this command uses.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clmux_icd::os;

pub(crate) struct Prefix(PathBuf);

impl Prefix {
    /// The one that the command itself is installed in.
    pub(crate) fn locate() -> Result<Self> {
        let command = env::current_exe()?;
        let prefix =
            Self(command.ancestors().nth(2).context("the command lies in no prefix")?.into());
        ensure!(prefix.loader().is_file(), "{} is missing", prefix.loader().display());
        Ok(prefix)
    }

    /// The folder of the shared libraries.
    pub(crate) fn libraries(&self) -> PathBuf {
        self.0.join("lib")
    }

    pub(crate) fn loader(&self) -> PathBuf {
        self.libraries().join(os::LOADER_NAME)
    }
}
