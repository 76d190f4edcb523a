//! The prefix that `install` and `uninstall` work on.

use std::env;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};
use clap::ValueHint;

use crate::os;

pub(super) const SYSTEM_VENDOR_FILE: &str = "/etc/OpenCL/vendors/clmux.icd";

#[derive(clap::Args)]
pub(crate) struct RootArgs {
    /// The prefix; by default /usr/local for root, and otherwise ~/.local
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    prefix: Option<PathBuf>,
}

pub(crate) struct InstallRoot {
    /// As programs will see it.
    pub(crate) prefix: PathBuf,
    /// `DESTDIR`, under which every file is put for now.
    pub(crate) staging: Option<PathBuf>,
}

impl RootArgs {
    pub(crate) fn root(&self) -> Result<InstallRoot> {
        let prefix = match &self.prefix {
            Some(prefix) => path::absolute(prefix)?,
            None if os::is_root() => "/usr/local".into(),
            None => {
                env::home_dir().context("you have no home folder; give --prefix")?.join(".local")
            }
        };
        let staging = env::var_os("DESTDIR").filter(|folder| !folder.is_empty());
        Ok(InstallRoot { prefix, staging: staging.map(path::absolute).transpose()? })
    }
}

impl InstallRoot {
    /// Where to write a file that is named relative to the prefix, or absolutely.
    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        let path = self.prefix.join(name);
        match &self.staging {
            Some(staging) => staging.join(path.strip_prefix("/").unwrap_or(&path)),
            None => path,
        }
    }

    pub(crate) fn folder(&self) -> PathBuf {
        self.path("").components().collect()
    }

    /// Whether the machine's `/etc` goes with this prefix.
    pub(crate) fn is_the_systems(&self) -> bool {
        ["/usr", "/usr/local"].iter().any(|system| self.prefix == Path::new(system))
    }
}
