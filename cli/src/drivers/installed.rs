//! The drivers that the library would consider. Nothing is loaded here.

use std::path::Path;
use std::{env, fs};

use clmux_discovery::search::{Candidate, Search};
use clmux_discovery::{Location, Rejection, Settings};
use clmux_os::escaped;

use crate::os;

/// The variables that replace the usual places, the stronger first.
const REDIRECTIONS: [&str; 2] = ["OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"];

/// The settings of `program` in this environment, or of one that has no section of its own.
pub(crate) fn settings_of(program: Option<&Path>) -> Settings {
    let name = program.and_then(Path::file_name).map(|name| name.display().to_string());
    let system = clmux_discovery::system::system_folder();
    Settings::from_sources(&|name| env::var_os(name), system, &|| Vec::from_iter(name.clone()))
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
    let (own, name) = (candidate.name.as_str().to_lowercase(), name.trim().to_lowercase());
    own == name || name.strip_suffix(".icd") == Some(&own)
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
