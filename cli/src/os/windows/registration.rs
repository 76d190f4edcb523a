//! Where a registration is stored: the system's in the registry, which every loader reads, and
//! the user's in a vendor file.

#![forbid(unsafe_code)]

use std::path::Path;

use anyhow::{Context, Result};
use clmux_icd::choice::DriverName;
use clmux_icd::os::VENDORS_KEY;
use clmux_icd::search::{Candidate, Source};
use windows_registry::{Key, LOCAL_MACHINE};

use crate::os::vendor_files;
pub(crate) use crate::os::vendor_files::package_behind;
use crate::scope::Scope;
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
    let Source::Registry(place) = &candidate.source else {
        return vendor_files::unregister(candidate, scope);
    };
    let value = match &candidate.library {
        Ok(library) => unicode(library)?,
        // The search names a value that is switched off as `VALUE in KEY`.
        Err(_) => place.trim_end_matches(&format!(" in {}", key_name())),
    };
    change_key(|key| key.remove_value(value))
}

/// Whose registration this is, if it is stored where [`register`] stores them.
pub(crate) fn scope_of(source: &Source) -> Option<Scope> {
    match source {
        Source::Registry(place) => place.ends_with(&key_name()).then_some(Scope::SYSTEM),
        _ => vendor_files::scope_of(source),
    }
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
