//! Drivers that get a copy of a library which is too old for them.

use std::path::{Path, PathBuf};

use clmux_discovery::search::Source;
use clmux_discovery::{MissingVersion, Rejection};

use super::libraries::{Cure, loads, preloading};
use crate::child::Trials;
use crate::commands::doctor::machine;
use crate::os;
use crate::remedy::Remedy;

/// Preloads a newer copy for each version that is missing in turn, until the driver loads beside the
/// program's `own` libraries. That wins over `LD_LIBRARY_PATH` and over a run path, and leaves a
/// folder's other libraries in use.
pub(super) fn by_newer_copies(
    driver: &Path,
    refusal: &Rejection,
    own: &[PathBuf],
    trials: &Trials<'_>,
) -> Option<Cure> {
    let (mut newer, mut last) = (Vec::<PathBuf>::new(), refusal.clone());
    loop {
        let missing = last.missing_version()?;
        // Whoever uses the old one now must not lose by it.
        let needed = os::versions_of(missing.library);
        let mut copies = copies_with(&missing, driver).into_iter();
        newer.push(
            copies.find(|it| !newer.contains(it) && os::versions_of(it).is_superset(&needed))?,
        );

        let is_replaced = |old: &Path| newer.iter().any(|new| new.file_name() == old.file_name());
        let all = newer.iter().chain(own.iter().filter(|old| old.exists() && !is_replaced(old)));
        let loaded = trials.with("LD_PRELOAD", preloading(all)).load(driver, &Source::Backend);
        if loads(&loaded) {
            break;
        }
        last = loaded.outcome.err()?;
    }
    let old = refusal.missing_version()?.library;
    let detail = format!("{} shadows {}, which would do", old.display(), newer[0].display());
    let line = os::set_variable("LD_PRELOAD", preloading(&newer));
    Some((detail, Remedy::new("have programs load that one", line)))
}

/// What is left to say if no newer copy helps.
pub(super) fn without_cure(driver: &Path, refusal: &Rejection) -> Option<Cure> {
    let missing @ MissingVersion { library, version } = refusal.missing_version()?;
    let (detail, advice) = match copies_with(&missing, driver).first() {
        Some(copy) => (
            format!("{} has {version}, but cannot be preloaded in its place", copy.display()),
            format!("update {}, or get a build of the driver that suits it", library.display()),
        ),
        None => (
            format!("as far as the doctor can find, no copy on this machine has {version}"),
            "the driver was built for a newer system, so get a build for this one".into(),
        ),
    };
    Some((detail, Remedy::new(advice, None)))
}

/// The library's namesakes that have the version: on the library path, on the run paths of the
/// driver and of all that it needs, and beside the driver.
fn copies_with(missing: &MissingVersion<'_>, driver: &Path) -> Vec<PathBuf> {
    let Some(name) = missing.library.file_name().map(Path::new) else { return Vec::new() };
    let root = os::Links::of(driver).unwrap_or_default();
    let mut copies = os::files_named(name);
    copies.extend(root.files_for(name, &root));
    for (_, file) in os::dependencies(driver) {
        copies.extend(os::Links::of(&file).unwrap_or_default().files_for(name, &root));
    }
    copies.extend(machine::beside_driver(driver, name));

    let mut found = Vec::new();
    // Run paths are full of `..`.
    for copy in copies.iter().filter_map(|it| Some(it.parent()?.canonicalize().ok()?.join(name))) {
        if !found.contains(&copy) && os::versions_of(&copy).contains(missing.version) {
            found.push(copy);
        }
    }
    found
}
