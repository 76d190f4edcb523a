//! Whom a change is for: this user, or all.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::os::{self, Access};

#[derive(Clone, Copy, PartialEq, Eq, clap::Args)]
pub(crate) struct Scope {
    /// For all users, which takes an administrator's rights
    #[arg(long)]
    pub(crate) system: bool,
}

impl Scope {
    pub(crate) const USER: Self = Self { system: false };
    pub(crate) const SYSTEM: Self = Self { system: true };

    /// The folder of its settings file.
    pub(crate) fn folder(self) -> Result<PathBuf> {
        if self.system {
            clmux_discovery::system::system_folder().context("this system has no folder for OpenCL")
        } else {
            clmux_discovery::system::user_folder(|name| env::var_os(name))
                .context("you have no folder for settings: the environment names no home folder")
        }
    }

    pub(crate) fn access(self) -> Access {
        if self.system { Access::Everyone } else { Access::Usual }
    }

    /// The line that runs `clmux VERB … NAME` in this scope, ready to paste.
    pub(crate) fn command(self, verb: &str, name: &str) -> String {
        let dashes = if name.starts_with('-') { "-- " } else { "" };
        format!("{} {dashes}{}", self.command_start(verb), os::quote(name))
    }

    pub(crate) fn command_start(self, verb: &str) -> String {
        if self.system {
            os::as_administrator(&format!("{} {verb} --system", os::own_path()))
        } else {
            format!("{} {verb}", os::own_name())
        }
    }
}
