//! The files that Cargo has built, as the source of a prefix.

use std::borrow::Cow;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use clmux_pack::{BuiltFiles, Layout};

use crate::shell::{Run, cargo};

/// What Cargo has built for one target.
pub(super) struct Built {
    pub(super) triple: String,
    pub(super) is_native: bool,
    pub(super) libraries: PathBuf,
    pub(super) command: PathBuf,
}

impl Built {
    pub(super) fn lay_out(&self, layout: &Layout, prefix: &Path) -> Result<()> {
        for (name, content) in layout.files(self)? {
            let path = prefix.join(name);
            content.place(&path).with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }
}

impl BuiltFiles for Built {
    fn built(&self, built: &str, _: &Path) -> Result<Cow<'static, [u8]>> {
        Ok(fs::read(self.libraries.join(built))?.into())
    }

    fn command(&self) -> Result<Vec<u8>> {
        Ok(fs::read(&self.command)?)
    }

    fn printed(&self, arguments: &[&str]) -> Result<String> {
        // The target's own command may not run here.
        let words = "run --quiet --locked --release --package clmux --no-default-features --";
        let mut command = if self.is_native { Command::new(&self.command) } else { cargo(words) };
        command.args(arguments).read()
    }
}
