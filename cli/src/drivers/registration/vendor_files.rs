//! Registrations that are stored in vendor files.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clmux_discovery::search::{Candidate, Source};

use crate::drivers::atomic;
use crate::drivers::scope::Scope;
use crate::os::package_of;

/// Stores a registration, and gives what the search will call it.
pub(crate) fn register(scope: Scope, name: &str, library: &Path) -> Result<Source> {
    let file = vendor_folder(scope)?.join(format!("{name}.icd"));
    atomic::replace(&file, &vendor_line(library)?, scope)?;
    Ok(Source::File(file))
}

/// All of a vendor file: other loaders read it too, and know no comments.
pub(crate) fn vendor_line(library: &Path) -> Result<Vec<u8>> {
    let line = library.as_os_str().as_encoded_bytes();
    ensure!(
        line == line.trim_ascii() && !line.contains(&b'\n') && !line.contains(&b'\r'),
        "a vendor file cannot name {library:?}: it has a line break, or a space at its end"
    );
    Ok([line, b"\n"].concat())
}

pub(crate) fn unregister(Candidate { source, .. }: &Candidate, scope: Scope) -> Result<()> {
    let Source::File(file) = source else { bail!("{source} is not a vendor file") };
    fs::remove_file(file).map_err(|error| atomic::explain(error, "remove", file, scope))
}

/// Whose registration this is, if it is stored where [`register`] stores them.
pub(crate) fn scope_of(source: &Source) -> Option<Scope> {
    let Source::File(file) = source else { return None };
    let folder = file.parent()?;
    [Scope::SYSTEM, Scope::USER].into_iter().find(|&scope| holds_registrations(folder, scope))
}

/// The package that made this registration.
pub(crate) fn package_behind(source: &Source) -> Option<String> {
    let Source::File(file) = source else { return None };
    // Packages' scripts make links that no package lists. A user's own link is the user's.
    let target = fs::canonicalize(file).ok().filter(|_| scope_of(source) == Some(Scope::SYSTEM));
    package_of(file).or_else(|| package_of(&target.filter(|target| target != file)?))
}

/// Whether a search of `folder` finds the registrations of `scope`.
pub(crate) fn holds_registrations(folder: &Path, scope: Scope) -> bool {
    vendor_folder(scope).is_ok_and(|own| own == folder)
}

fn vendor_folder(scope: Scope) -> Result<PathBuf> {
    Ok(scope.folder()?.join("vendors"))
}
