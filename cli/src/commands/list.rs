//! `clmux list`

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clmux_discovery::pipeline::check_system_backing;
use clmux_discovery::search::{Candidate, Source};
use clmux_discovery::{Code, Rejection, Settings, library};
use clmux_os::escaped;
use serde::Serialize;

use crate::drivers::installed;
use crate::drivers::refusal;
use crate::prefix::Prefix;
use crate::text;

/// List the drivers by name, without loading any
///
/// These are the names that disable, enable, unregister and `run --drivers` take. To see whether
/// a driver works, and its devices, use doctor.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print JSON, for programs
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Listing {
    version: u32,
    drivers: Vec<Entry>,
}

#[derive(Serialize)]
struct Entry {
    name: String,
    state: &'static str,
    source: String,
    library: Option<String>,
    #[serde(serialize_with = "refusal::or_null")]
    refusal: Option<Rejection>,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let settings = Settings::read();
    settings.complaints.iter().for_each(text::remark);
    let candidates = installed::search(&settings, &Prefix::locate()?.location()).candidates;
    let mut drivers = Vec::new();
    let mut has_backing = false;
    for candidate in candidates.iter().filter(|candidate| is_worth_listing(candidate)) {
        let mut entry = Entry::of(candidate, &settings);
        if candidate.source == Source::SystemPath && has_backing && entry.refusal.is_none() {
            (entry.state, entry.refusal) = ("hidden", Some(Rejection::NotReached));
        }
        has_backing |= candidate.source.is_guess() && has_table(candidate);
        drivers.push(entry);
    }
    if args.json {
        text::print_json(&Listing { version: 1, drivers })?;
    } else if drivers.is_empty() {
        text::remark("there is no driver; `clmux doctor` says what to install");
    } else {
        text::print(&table(&drivers))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Most machines have an ordinary OpenGL ES library on the system path, or none.
fn is_worth_listing(candidate: &Candidate) -> bool {
    candidate.source != Source::SystemPath || has_table(candidate)
}

fn has_table(candidate: &Candidate) -> bool {
    candidate
        .library
        .as_deref()
        .is_ok_and(|file| file.is_file() && check_system_backing(file).is_ok())
}

impl Entry {
    fn of(candidate: &Candidate, settings: &Settings) -> Self {
        let vetted = installed::wanted(settings, candidate)
            .and_then(|name| if clmux_os::is_bare(name) { Ok(()) } else { library::check(name) });
        let absent = candidate.library.as_ref().is_ok_and(|name| is_absent(name));
        let refusal = vetted.err();
        let state = match refusal.as_ref().map(Rejection::code) {
            None if absent => "broken",
            None => "enabled",
            Some(Code::Disabled) => "disabled",
            Some(Code::LeftOut) => "left-out",
            Some(Code::Hidden) => "hidden",
            Some(Code::NoBackingLibrary) => "for-other-loaders",
            Some(_) => "broken",
        };
        Self {
            name: candidate.name.to_string(),
            state,
            source: candidate.source.to_string(),
            library: candidate.library.as_ref().ok().map(|name| name.display().to_string()),
            refusal,
        }
    }
}

/// Only the dynamic linker can judge a bare name, or one with `$LIB` in it.
fn is_absent(name: &Path) -> bool {
    !clmux_os::is_bare(name) && !name.to_string_lossy().contains('$') && !name.exists()
}

fn table(drivers: &[Entry]) -> String {
    let mut rows = vec![["NAME", "STATE", "FROM", "LIBRARY"].map(String::from)];
    rows.extend(drivers.iter().map(|Entry { name, state, source, library, .. }| {
        [name, *state, source, library.as_deref().unwrap_or("-")].map(escaped)
    }));
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let [a, b, c] = [0, 1, 2].map(|column| width(column).unwrap_or(0));
    let line = |[name, state, source, library]: &[String; 4]| {
        format!("{name:a$}  {state:b$}  {source:c$}  {library}\n")
    };
    rows.iter().map(line).collect()
}
