//! A file of a prefix, and putting it in place while programs have the old one mapped.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::{fs, io, os};

use clmux_draft::Readers;
use tempfile::{Builder, TempPath};

pub enum Content {
    File { bytes: Cow<'static, [u8]>, executable: bool },
    Link(PathBuf),
}

impl Content {
    pub fn data(bytes: impl Into<Cow<'static, [u8]>>) -> Self {
        Self::File { bytes: bytes.into(), executable: false }
    }

    /// What is at `path`, without following a link.
    pub fn read(path: &Path) -> io::Result<Self> {
        match fs::symlink_metadata(path)?.file_type() {
            kind if kind.is_symlink() => fs::read_link(path).map(Self::Link),
            kind if kind.is_file() => fs::read(path).map(Self::data),
            _ => Err(io::Error::other("it is neither a file nor a link")),
        }
    }

    /// Writes it beside `path`, whose folder exists. It vanishes unless it is persisted.
    pub fn draft(&self, path: &Path) -> io::Result<TempPath> {
        match self {
            Self::Link(target) => {
                #[cfg(unix)]
                let link = |name: &Path| os::unix::fs::symlink(target, name);
                #[cfg(windows)]
                let link = |name: &Path| os::windows::fs::symlink_file(target, name);
                let folder = path.parent().unwrap_or(path);
                Ok(Builder::new()
                    .prefix(clmux_draft::PREFIX)
                    .make_in(folder, link)?
                    .into_temp_path())
            }
            Self::File { bytes, executable } => {
                let file = clmux_draft::write(path, bytes, Readers::Owner)?;
                let _mode = if *executable { 0o755 } else { 0o644 };
                #[cfg(unix)]
                file.as_file().set_permissions(os::unix::fs::PermissionsExt::from_mode(_mode))?;
                Ok(file.into_temp_path())
            }
        }
    }

    /// Replaces or creates `path` in one step, and makes the folders that lead to it.
    pub fn place(&self, path: &Path) -> io::Result<()> {
        path.parent().map(fs::create_dir_all).transpose()?;
        Ok(self.draft(path)?.persist(path)?)
    }
}
