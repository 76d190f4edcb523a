//! Changing a settings file or a vendor file, which programs may be reading.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clmux_draft::Readers;

use super::scope::Scope;
use crate::os;

/// As many links as Linux follows.
const MAX_LINKS: usize = 40;

/// Replaces or creates the file that `path` leads to. Links, permissions and owner stay.
pub(crate) fn replace(path: &Path, contents: &[u8], scope: Scope) -> Result<()> {
    let file = past_links(path)?;
    if let Some(package) = os::package_of(&file) {
        bail!("{} belongs to the package {package}, so it is left as it is", file.display());
    }
    let old = fs::metadata(&file).ok();
    let locked = old.as_ref().is_some_and(|old| old.permissions().readonly());
    ensure!(!locked, "{} is read-only, so it is left as it is", file.display());

    let write = || {
        let folder = file.parent().unwrap_or(&file);
        os::make_folder(folder, scope.access())?;
        let draft = clmux_draft::write(&file, contents, Readers::Owner)?;
        os::give_access(draft.as_file(), old.as_ref())?;
        io::Result::Ok(draft.persist(&file)?)
    };
    let written = write().map(drop).or_else(|error| match error.kind() {
        // The file is mounted by itself, as in a container, or only its folder is closed to us.
        ErrorKind::ResourceBusy | ErrorKind::ReadOnlyFilesystem | ErrorKind::PermissionDenied
            if cfg!(unix) && old.is_some() =>
        {
            overwrite(&file, contents)
        }
        _ => Err(error),
    });
    written.map_err(|error| explain(error, "write", &file, scope))
}

/// For a file that cannot be replaced. Its length changes only by empty lines at its end, so a
/// full disk loses nothing, and the text itself changes in one write.
fn overwrite(path: &Path, contents: &[u8]) -> io::Result<()> {
    let mut file = File::options().write(true).open(path)?;
    let old_length = file.seek(io::SeekFrom::End(0))?;
    let growth = (contents.len() as u64).saturating_sub(old_length);
    let grown = file.write_all(&vec![b'\n'; growth as usize]).and_then(|()| file.sync_all());
    grown.inspect_err(|_| _ = file.set_len(old_length))?;

    let mut padded = contents.to_vec();
    padded.resize((old_length + growth) as usize, b'\n');
    file.rewind()?;
    file.write_all(&padded)?;
    file.set_len(contents.len() as u64)?;
    file.sync_all()
}

/// Makes other `clmux` commands wait with their changes in this scope, until the result is dropped.
pub(crate) fn lock(scope: Scope) -> Option<File> {
    let folder = scope.folder().ok()?;
    os::make_folder(&folder, scope.access()).ok()?;
    os::open_for_locking(&folder).ok().filter(|file| file.lock().is_ok())
}

/// The error for a failure to `verb` a file.
pub(crate) fn explain(error: io::Error, verb: &str, file: &Path, scope: Scope) -> anyhow::Error {
    let needs_rights = scope.system && error.kind() == ErrorKind::PermissionDenied;
    let hint = if needs_rights { " (--system takes an administrator's rights)" } else { "" };
    // The kind alone: the error's own text may name the draft.
    anyhow::anyhow!("cannot {verb} {}: {}{hint}", file.display(), error.kind())
}

/// Unlike `canonicalize`, this follows a link to a file that is yet to be made.
fn past_links(path: &Path) -> Result<PathBuf> {
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), follow)
        .take(MAX_LINKS)
        .find(|step| !step.is_symlink())
        .with_context(|| format!("{} is a loop of links", path.display()))
}
