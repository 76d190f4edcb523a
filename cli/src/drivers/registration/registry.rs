//! Where a registration is stored: the system's in the registry, which every loader reads, and
//! the user's in a vendor file.

use std::path::Path;

use anyhow::{Context, Result};
use clmux_discovery::DriverName;
use clmux_discovery::search::{Candidate, Source};
use clmux_discovery::system::{RegistryEntry, VENDORS_KEY, registered_drivers};
use windows_registry::{Key, LOCAL_MACHINE};

use super::vendor_files;
pub(crate) use super::vendor_files::package_behind;
use crate::drivers::scope::Scope;
use crate::text;

/// Stores a registration, and gives what the search will call it.
pub(crate) fn register(scope: Scope, name: &str, library: &Path) -> Result<Source> {
    if scope.system && DriverName::of_library(library).as_str() == name {
        let value = unicode(library)?;
        change_key(|key| key.set_u32(value, 0))?;
        return Ok(Source::Registry(key_name()));
    }
    let source = vendor_files::register(scope, name, library)?;
    if scope.system {
        text::remark("the registry has no room for a name, so other loaders will not find it");
    }
    Ok(source)
}

pub(crate) fn unregister(candidate: &Candidate, scope: Scope) -> Result<()> {
    match entry_of(&candidate.source, |other| {
        other.name == candidate.name && other.library == candidate.library
    }) {
        Some(entry) => {
            let value = unicode(&entry.library)?;
            change_key(|key| key.remove_value(value))
        }
        None => vendor_files::unregister(candidate, scope),
    }
}

/// Whose registration this is, if it is stored where [`register`] stores them.
pub(crate) fn scope_of(source: &Source) -> Option<Scope> {
    match source {
        Source::Registry(_) => entry_of(source, |_| true).map(|_| Scope::SYSTEM),
        _ => vendor_files::scope_of(source),
    }
}

/// A value of the `Vendors` key that gives a `wanted` candidate with this source.
fn entry_of(source: &Source, wanted: impl Fn(&Candidate) -> bool) -> Option<RegistryEntry> {
    let key = registered_drivers().into_iter().find(|list| list.place == key_name())?;
    key.entries.into_iter().find(|entry| {
        let candidate = Candidate::of_registry_entry(entry);
        candidate.source == *source && wanted(&candidate)
    })
}

/// Whether a search of `place` finds the registrations of `scope`.
pub(crate) fn holds_registrations(place: &Path, scope: Scope) -> bool {
    if scope.system {
        *place == key_name()
    } else {
        vendor_files::holds_registrations(place, scope)
    }
}

fn change_key(change: impl FnOnce(Key) -> windows_registry::Result<()>) -> Result<()> {
    LOCAL_MACHINE.create(VENDORS_KEY).and_then(change).with_context(|| {
        format!("cannot change {} (--system takes an administrator's rights)", key_name())
    })
}

fn key_name() -> String {
    format!(r"HKLM\{VENDORS_KEY}")
}

fn unicode(library: &Path) -> Result<&str> {
    library.to_str().with_context(|| format!("{library:?} is not valid Unicode"))
}
