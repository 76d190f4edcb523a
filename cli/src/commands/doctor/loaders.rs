//! Which loader programs really get.

use std::path::Path;

use clmux_discovery::system::LOADER_NAME;

use super::context::DoctorContext;
use super::report::{Driver, Loader, LoaderRole};
use crate::os;

/// Each loader once, the one in use first.
pub(super) fn examine(context: &DoctorContext<'_>, drivers: &[Driver]) -> Vec<Loader> {
    let asked_for = os::LOADER_NAMES.iter().map(|&name| {
        (name.into(), if name == LOADER_NAME { LoaderRole::InUse } else { LoaderRole::ByOtherName })
    });
    let behind = os::files_named(Path::new(LOADER_NAME))
        .into_iter()
        .map(|file| (file, LoaderRole::Shadowed));

    let mut loaders: Vec<Loader> = Vec::new();
    for (name, role) in
        asked_for.chain(behind).chain([(context.prefix.loader(), LoaderRole::UnderRun)])
    {
        let Some(identity) = context.trials.identify(&name) else { continue };
        if loaders.iter().all(|known| known.identity.file != identity.file) {
            let comparable = role == LoaderRole::InUse
                && !identity.is_clmux()
                && !drivers.iter().any(|driver| driver.subject.is_fatal());
            let (platforms, failure) =
                match comparable.then(|| context.trials.count_platforms(&name)) {
                    Some(Ok(count)) => (Some(count), None),
                    Some(Err(failure)) => (None, Some(failure.to_string())),
                    None => (None, None),
                };
            loaders.push(Loader { role, identity, platforms, failure });
        }
    }
    loaders
}
