//! Folders that conda or pip fills, each of them once.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::packages;
use crate::shell::Run;

pub(crate) struct Environment<'a> {
    pub(crate) folder: PathBuf,
    /// The packages, as the installer takes them.
    pub(crate) contents: &'a [&'a str],
}

impl Environment<'_> {
    pub(crate) fn is_installed(&self) -> bool {
        fs::read_to_string(self.receipt()).is_ok_and(|text| text == self.description())
    }

    /// Has `install` make the folder anew, unless it already holds all of the contents.
    pub(crate) fn ensure(&self, install: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        if self.is_installed() {
            return Ok(());
        }
        eprintln!("About to install {}", self.description());
        if self.folder.exists() {
            fs::remove_dir_all(&self.folder)?;
        }
        install(&self.folder)?;
        Ok(fs::write(self.receipt(), self.description())?)
    }

    /// Makes the folder from conda-forge. `way_round` is what a user who has no conda can do.
    pub(crate) fn create_by_conda(&self, way_round: &str) -> Result<()> {
        let conda = conda().with_context(|| {
            format!(
                "this needs micromamba, mamba or conda on the PATH: install one, or {way_round}"
            )
        })?;
        // Read, since our own stdout is for the paths of what was made.
        Command::new(conda)
            .args(["create", "--yes", "--quiet", "--override-channels", "--channel=conda-forge"])
            .arg("--prefix")
            .arg(&self.folder)
            .args(self.contents)
            .read()
            .map(drop)
    }

    /// The file that marks a finished install.
    fn receipt(&self) -> PathBuf {
        self.folder.join("installed.txt")
    }

    /// It has the path, since neither kind of environment survives a move.
    fn description(&self) -> String {
        format!("{} into {}", self.contents.join(" "), self.folder.display())
    }
}

/// The machine's installer for conda's packages.
pub(crate) fn conda() -> Option<&'static str> {
    let mut installers = ["micromamba", "mamba", "conda"].into_iter();
    installers.find(|name| packages::succeeds(&format!("command -v {name}")))
}
