//! Where this command gets the files for a new prefix.

use std::borrow::Cow;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clmux_pack::{BuiltFiles, Layout};

use super::bundle;
use crate::os;

pub(crate) fn layout() -> Layout {
    Layout::of(env!("TARGET"))
}

/// Where the libraries are.
pub(crate) enum Payload {
    Carried,
    #[cfg_attr(windows, allow(dead_code, reason = "there is no `clmux install` there"))]
    In(PathBuf),
}

impl BuiltFiles for Payload {
    fn built(&self, built: &str, installed: &Path) -> Result<Cow<'static, [u8]>> {
        Ok(match self {
            Self::Carried => bundle::file(built).context("the command does not carry it")?.into(),
            Self::In(folder) => {
                fs::read(folder.join(installed.file_name().unwrap_or_default()))?.into()
            }
        })
    }

    fn command(&self) -> Result<Vec<u8>> {
        Ok(fs::read(os::own_executable()?)?)
    }

    fn printed(&self, arguments: &[&str]) -> Result<String> {
        let output = Command::new(os::own_executable()?).args(arguments).output()?;
        ensure!(output.status.success(), "clmux {arguments:?} ended with {}", output.status);
        Ok(String::from_utf8(output.stdout)?)
    }
}
