//! Whom a change is for: this user, or all.

#![forbid(unsafe_code)]

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::trial::Trials;
use crate::{os, text};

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
            clmux_icd::os::system_folder().context("this system has no folder for OpenCL")
        } else {
            clmux_icd::os::user_folder(|name| env::var_os(name))
                .context("you have no folder for settings: the environment names no home folder")
        }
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

/// Says so if programs get a loader that will not heed a change to clmux's own files.
pub(crate) fn remark_on_other_loader(trials: &Trials<'_>) {
    if let Some(loader) = trials.loader_in_use().filter(|loader| !loader.is_clmux()) {
        text::remark(format_args!(
            "programs get {}, not clmux, so this holds only under `clmux run`",
            loader.title()
        ));
    }
}
