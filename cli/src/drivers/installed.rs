//! The drivers that the library would consider. Nothing is loaded here.

use std::ffi::OsString;
use std::path::Path;
use std::{env, fs};

use clmux_discovery::search::{Candidate, Search};
use clmux_discovery::settings::program_names;
use clmux_discovery::{Location, Rejection, Settings};
use clmux_os::escaped;
use serde::{Deserialize, Serialize};

use crate::os;

/// The variables that replace the usual places, the stronger first.
const REDIRECTIONS: [&str; 2] = ["OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"];

/// As much of a program as decides its settings. The default is one with no section of its own.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Program {
    names: Vec<String>,
    /// The loader that ours displaces in it.
    own_loader: Option<OsString>,
}

impl Program {
    /// What `words` would start, as its process will see itself.
    pub(crate) fn started_by(words: &[OsString], our_loader: &Path) -> Self {
        let (executable, seen) = os::executed(words).unzip();
        Self {
            names: program_names(executable.as_deref(), seen.as_deref().unwrap_or(words)),
            own_loader: executable.and_then(|it| os::own_loader(&it, our_loader)).map(Into::into),
        }
    }

    /// Its settings in this environment.
    pub(crate) fn settings(&self) -> Settings {
        let system = clmux_discovery::system::system_folder();
        let settings =
            Settings::from_sources(&|name| env::var_os(name), system, &|| self.names.clone());
        Settings { displaced_loader: self.own_loader.as_ref().map(Into::into), ..settings }
    }
}

/// The variable that has replaced the usual places.
pub(crate) fn redirection(settings: &Settings) -> Option<&'static str> {
    REDIRECTIONS.into_iter().find(|name| settings.given(name).is_some())
}

/// Every place and candidate, those for the backing library last.
pub(crate) fn search(settings: &Settings, location: &Location) -> Search {
    let mut search = Search::for_drivers(settings, location);
    let backing = Search::for_backing(settings, location);
    search.places.extend(backing.places);
    search.candidates.extend(backing.candidates);
    search
}

/// The candidates of a program that is started with no variable that redirects the search.
pub(crate) fn usual(location: &Location) -> Vec<Candidate> {
    let variable = |name: &str| env::var_os(name).filter(|_| !REDIRECTIONS.contains(&name));
    let settings =
        Settings::from_sources(&variable, clmux_discovery::system::system_folder(), &Vec::new);
    search(&settings, location).candidates
}

/// The candidates in this environment, and then the usual ones.
pub(crate) fn known(settings: &Settings, location: &Location) -> Vec<Candidate> {
    [search(settings, location).candidates, usual(location)].concat()
}

/// The library that start-up would go on to load.
pub(crate) fn wanted<'a>(
    settings: &Settings,
    candidate: &'a Candidate,
) -> Result<&'a Path, Rejection> {
    settings.drivers.rank(&candidate.name)?;
    candidate.library.as_deref().map_err(Clone::clone)
}

/// Whether the user means this candidate by `name`, which may be its vendor file's.
pub(crate) fn is_called(candidate: &Candidate, name: &str) -> bool {
    let name = name.trim().to_lowercase();
    candidate.name.is(&name) || name.strip_suffix(".icd").is_some_and(|it| candidate.name.is(it))
}

/// The error for a name that none of `candidates` has.
pub(crate) fn unknown_name(name: &str, candidates: &[Candidate]) -> anyhow::Error {
    let named = candidates.iter().filter(|candidate| !candidate.source.is_guess());
    let mut names: Vec<_> = named.map(|candidate| candidate.name.as_str()).collect();
    names.sort_unstable();
    names.dedup();
    let names = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
    anyhow::Error::msg(escaped(format_args!(
        "no driver is called `{name}`; the drivers are: {names}"
    )))
}

/// Whether the candidate's library is `file`, by whatever name or link.
pub(crate) fn leads_to(candidate: &Candidate, file: &Path) -> bool {
    let real = |name: &Path| {
        let found = clmux_os::is_bare(name).then(|| os::files_named(name).into_iter().next());
        fs::canonicalize(found.unwrap_or(Some(name.into()))?).ok()
    };
    let same = |own: &Path| own == file || real(own).is_some_and(|own| Some(own) == real(file));
    candidate.library.as_deref().is_ok_and(same)
}
