//! Making installs into one prefix wait for each other.
//!
//! The lock is that of the prefix's own folder, so that no file is left behind for it.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::os::{self, Access};

/// Others wait until it is dropped.
pub(super) struct PrefixLock {
    /// `None` where the folder cannot be locked, as on some network file systems.
    _folder: Option<File>,
    /// The prefix, if it was made in order to be locked.
    made: Option<PathBuf>,
}

impl PrefixLock {
    /// Locks the prefix, having made it if it was missing.
    pub(super) fn making(prefix: &Path) -> io::Result<Self> {
        loop {
            let is_new = make_if_missing(prefix)?;
            // If it is gone again, an uninstall had the lock first.
            if let Some(mut lock) = Self::if_present(prefix) {
                lock.made = is_new.then(|| prefix.into());
                return Ok(lock);
            }
        }
    }

    pub(super) fn if_present(prefix: &Path) -> Option<Self> {
        loop {
            let folder = match File::open(prefix).and_then(|folder| folder.lock().map(|()| folder))
            {
                Err(error) if error.kind() == ErrorKind::NotFound => return None,
                locked => locked.ok(),
            };
            // While we waited, the folder may have been removed and another made in its place.
            if folder.as_ref().is_none_or(|folder| is_at(folder, prefix)) {
                return Some(Self { _folder: folder, made: None });
            }
        }
    }

    pub(super) fn has_made_the_prefix(&self) -> bool {
        self.made.is_some()
    }
}

impl Drop for PrefixLock {
    /// Removes a new prefix that is still empty, since the install has failed.
    fn drop(&mut self) {
        _ = self.made.as_ref().map(fs::remove_dir);
    }
}

/// Whether it was this call that made the folder.
fn make_if_missing(folder: &Path) -> io::Result<bool> {
    folder.parent().map(|parent| os::make_folder(parent, Access::Everyone)).transpose()?;
    match fs::create_dir(folder) {
        Ok(()) => fs::set_permissions(folder, fs::Permissions::from_mode(0o755)).map(|()| true),
        // A link that leads nowhere could never be locked.
        Err(error) if error.kind() == ErrorKind::AlreadyExists && folder.is_symlink() => {
            fs::metadata(folder).map(|_| false)
        }
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        Err(error) => Err(error),
    }
}

fn is_at(folder: &File, path: &Path) -> bool {
    let identity = |about: io::Result<fs::Metadata>| about.ok().map(|it| (it.dev(), it.ino()));
    identity(folder.metadata()) == identity(fs::metadata(path))
}
