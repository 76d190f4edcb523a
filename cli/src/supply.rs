//! Where this command gets the files for a new prefix.

#![forbid(unsafe_code)]

use std::borrow::Cow;
use std::path::Path;
use std::{env, fs};

use anyhow::{Result, bail};
use clmux_pack::{Layout, Source};

use crate::prefix::Prefix;
use crate::{bundle, completions, man};

pub(crate) fn layout() -> Layout {
    Layout::of(env!("TARGET"))
}

pub(crate) struct Supply;

impl Source for Supply {
    fn built(&self, built: &str, installed: &Path) -> Result<Cow<'static, [u8]>> {
        if let Some(bytes) = bundle::file(built) {
            return Ok(bytes.into());
        }
        let name = installed.file_name().unwrap_or_default();
        Ok(fs::read(Prefix::locate()?.libraries().join(name))?.into())
    }

    fn command(&self) -> Result<Vec<u8>> {
        Ok(fs::read(env::current_exe()?)?)
    }

    fn printed(&self, arguments: &[&str]) -> Result<String> {
        match arguments {
            ["man"] => Ok(man::page()?),
            ["completions", shell] => {
                shell.parse().map(completions::script).map_err(anyhow::Error::msg)
            }
            _ => bail!("clmux {arguments:?} prints no file"),
        }
    }
}
