//! Drivers that are sound, and fail for a library that is elsewhere or in the way.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clmux_discovery::search::Source;
use clmux_discovery::{Code, Rejection};
use clmux_os::library_path;

use crate::child::{Loaded, Trials};
use crate::commands::doctor::machine;
use crate::commands::doctor::report::{Driver, Report};
use crate::drivers::registration;
use crate::drivers::scope::Scope;
use crate::os;
use crate::remedy::Remedy;

/// More about the cause, and what to do.
pub(crate) type Cure = (String, Remedy);

pub(super) fn loads(loaded: &Loaded) -> bool {
    loaded.outcome.as_ref().err().is_none_or(|refusal| refusal.code() == Code::NoPlatforms)
}

/// The user's `LD_PRELOAD`, and then these.
pub(super) fn preloading(libraries: impl IntoIterator<Item = impl AsRef<Path>>) -> OsString {
    let given = env::var_os("LD_PRELOAD").filter(|list| !list.is_empty());
    let all: Vec<OsString> =
        given.into_iter().chain(libraries.into_iter().map(|it| it.as_ref().into())).collect();
    all.join(":".as_ref())
}

/// Tries doing without `LD_PRELOAD`, and without each folder of `LD_LIBRARY_PATH`.
pub(super) fn in_the_way(driver: &Driver, trials: &Trials<'_>) -> Option<Cure> {
    let loads_in = |trials: &Trials<'_>| driver.load_in(trials).is_some_and(|it| loads(&it));
    if env::var_os("LD_PRELOAD").is_some() && loads_in(&trials.with("LD_PRELOAD", "")) {
        let remedy = Remedy::new("do without that", os::unset_variable("LD_PRELOAD"));
        return Some(("it loads without LD_PRELOAD".into(), remedy));
    }
    let folders = library_path();
    // Folders that each hide a good library show only when all are gone.
    if folders.is_empty() || !loads_in(&trials.with("LD_LIBRARY_PATH", "")) {
        return None;
    }
    let (mut kept, mut harmful) = (Vec::new(), Vec::new());
    for folder in &folders {
        let list = env::join_paths(kept.iter().chain([&folder])).ok()?;
        if loads_in(&trials.with("LD_LIBRARY_PATH", list)) {
            kept.push(folder);
        } else {
            harmful.push(folder.display().to_string());
        }
    }
    let command = match env::join_paths(kept).ok()? {
        list if list.is_empty() => os::unset_variable("LD_LIBRARY_PATH"),
        list => os::set_variable("LD_LIBRARY_PATH", list),
    };
    let detail = format!("it loads without {} on LD_LIBRARY_PATH", harmful.join(" and "));
    (!harmful.is_empty()).then(|| (detail, Remedy::new("take that off", command)))
}

/// Adds the folder of each missing library in turn, until the driver loads.
pub(super) fn beside(driver: &Driver, refusal: &Rejection, trials: &Trials<'_>) -> Option<Cure> {
    let library = driver.file()?;
    let (mut folders, mut missing) = (library_path(), missing_library(refusal)?);
    let first = machine::beside_driver(&library, &missing)?;
    loop {
        let folder: PathBuf =
            machine::beside_driver(&library, &missing)?.parent()?.components().collect();
        if folders.contains(&folder) {
            return None;
        }
        folders.push(folder);
        let list = env::join_paths(&folders).ok()?;
        match driver.load_in(&trials.with("LD_LIBRARY_PATH", &list))? {
            loaded if loads(&loaded) => {
                let detail =
                    format!("it is {}, where the dynamic linker does not look", first.display());
                return Some((
                    detail,
                    Remedy::new("send it there", os::set_variable("LD_LIBRARY_PATH", list)),
                ));
            }
            loaded => missing = missing_library(&loaded.outcome.err()?)?,
        }
    }
}

fn missing_library(refusal: &Rejection) -> Option<PathBuf> {
    match refusal {
        Rejection::MissingDependency(name) => Some(name.into()),
        _ => refusal.missing_version().map(|old| old.library.into()),
    }
}

/// An upgrade often leaves a vendor file that leads into the folder of the version before.
pub(super) fn moved(driver: &Driver, report: &Report, trials: &Trials<'_>) -> Option<Cure> {
    let candidate = &driver.subject.candidate;
    let is_driver = |file: &PathBuf| {
        let loaded = trials.load(file, &Source::Filenames);
        loads(&loaded)
            || loaded.outcome.is_err_and(|refusal| refusal.code() == Code::MissingDependency)
    };
    let new =
        machine::successors_of(candidate.library.as_ref().ok()?).into_iter().find(is_driver)?;
    let (name, quoted) = (candidate.name.as_str(), os::quote(&new));
    let register =
        format!("{} --name {} {quoted}", Scope::USER.command_start("register"), os::quote(name));
    let on_clmux = report.loader_in_use().is_none_or(|loader| loader.identity.is_clmux());
    let usual_folders =
        report.places.iter().any(|it| registration::holds_registrations(&it.folder, Scope::USER));
    let command = match (&candidate.source, registration::scope_of(&candidate.source)) {
        (Source::Filenames, _) => {
            let old = candidate.library.as_ref().ok();
            let list = env::var_os("OCL_ICD_FILENAMES")?;
            let list =
                env::split_paths(&list).map(|it| if Some(&it) == old { new.clone() } else { it });
            os::set_variable("OCL_ICD_FILENAMES", env::join_paths(list).ok()?)
        }
        (_, Some(Scope::USER)) => {
            format!("{} && {register}", Scope::USER.command("unregister", name))
        }
        // The user's file hides the system's of the same name, but only from clmux.
        (Source::File(_), _) if on_clmux && usual_folders => register,
        (Source::File(file), _) => os::write_line(file, &new),
        _ => return None,
    };
    Some((format!("the driver is now {}", new.display()), Remedy::new("name it there", command)))
}
