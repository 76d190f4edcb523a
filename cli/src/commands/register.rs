//! `clmux register`

use std::fs;
use std::path::{self, Component, Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, anyhow, bail, ensure};
use clap::ValueHint;
use clmux_discovery::search::{Candidate, Source};
use clmux_discovery::{Code, DriverName, Rejection, Settings};
use clmux_os::escaped;

use crate::child::Trials;
use crate::drivers::registration;
use crate::drivers::scope::Scope;
use crate::drivers::{atomic, installed};
use crate::prefix::Prefix;
use crate::{os, text};

/// Add a driver's library to those that programs load
///
/// The library is tried in a child process first. If it is a driver, a vendor file for it is
/// written to your own vendor folder, or with --system to the one that every loader reads
/// (on Windows, to the registry).
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The library's path, or a name that the dynamic linker finds
    #[arg(value_hint = ValueHint::FilePath)]
    library: PathBuf,
    /// What to call the driver; by default `x` for libx.so
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    scope: Scope,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let (prefix, settings) = (Prefix::locate()?, Settings::read());
    let trials = Trials::new(&prefix, &settings);
    let library = stable_name(&args.library)?;
    let gives = check(&trials, &library)?;
    let own_name = || DriverName::of_library(&library).to_string();
    let name = args.name.as_deref().map_or_else(own_name, |name| name.trim().to_owned());
    let name = valid(name.strip_suffix(".icd").unwrap_or(&name))?;

    let lock = atomic::lock(args.scope);
    let usual = installed::usual(&prefix.location());
    let holder = |candidate: &&Candidate| registration::scope_of(&candidate.source);
    let mut reaching = usual.iter().filter(|candidate| {
        holder(candidate).is_some_and(|scope| scope.system || !args.scope.system)
    });
    if let Some(same) = reaching.find(|candidate| installed::leads_to(candidate, &library)) {
        text::print_line(format_args!("already registered as {} in {}", same.name, same.source))?;
        remark_if_unused(&settings, &prefix, &same.source, same.name.as_str());
        return Ok(ExitCode::SUCCESS);
    }
    let namesakes = || usual.iter().filter(|candidate| installed::is_called(candidate, name));
    if let Some(taken) = namesakes().find(|candidate| holder(candidate) == Some(args.scope)) {
        bail!("the name {name} is taken by {}; choose another with --name", taken.source);
    }
    let source = registration::register(args.scope, name, &library)?;
    drop(lock);

    text::print_line(format_args!("registered {name} in {source}: {gives}"))?;
    for candidate in installed::usual(&prefix.location()) {
        if matches!(&candidate.library, Err(Rejection::Hidden(by)) if source == Source::File(by.clone()))
        {
            text::remark(format_args!("it hides {}; --name would keep both", candidate.source));
        }
    }
    remark_if_unused(&settings, &prefix, &source, name);
    if !args.scope.system {
        trials.remark_on_other_loader();
    }
    Ok(ExitCode::SUCCESS)
}

/// A name that means the same in any directory and environment. Links stay where they can, since
/// upgrades move their targets.
fn stable_name(given: &Path) -> Result<PathBuf> {
    if clmux_os::is_bare(given) && !given.exists() {
        return os::on_library_path(given).map_or(Ok(given.into()), |file| stable_name(&file));
    }
    let path = path::absolute(given)?;
    let climbs = path.components().any(|part| part == Component::ParentDir);
    let direct = || Some(fs::canonicalize(path.parent()?).ok()?.join(path.file_name()?));
    Ok(climbs.then(direct).flatten().unwrap_or(path))
}

/// Refuses what is no working driver, and otherwise says what it gives.
fn check(trials: &Trials<'_>, library: &Path) -> Result<String> {
    match trials.load(library, &Source::Filenames).outcome {
        Ok(taken) => {
            let devices = taken.platforms.iter().map(|platform| platform.devices.len()).sum();
            let platforms = text::count(taken.platforms.len(), "platform");
            Ok(format!("{platforms}, {}", text::count(devices, "device")))
        }
        Err(refusal) if refusal.code() == Code::NoPlatforms => Ok(refusal.to_string()),
        Err(refusal) => Err(anyhow!(escaped(format_args!(
            "{} is not registered: {refusal}",
            library.display()
        )))),
    }
}

/// A name must do as a file's, and as a pattern that matches only itself.
fn valid(name: &str) -> Result<&str> {
    let fits = |character: char| character.is_alphanumeric() || "-_.+ ".contains(character);
    ensure!(
        name.starts_with(char::is_alphanumeric)
            && name.chars().all(fits)
            && !name.eq_ignore_ascii_case("all"),
        "{name:?} will not do as a name; give --name a word of letters and digits, other than `all`"
    );
    Ok(name)
}

fn remark_if_unused(settings: &Settings, prefix: &Prefix, source: &Source, name: &str) {
    let candidates = installed::search(settings, &prefix.location()).candidates;
    let found =
        candidates.iter().find(|found| found.source == *source && found.name.as_str() == name);
    match found.map(|candidate| installed::wanted(settings, candidate)) {
        Some(Ok(_)) => {}
        Some(Err(reason)) => text::remark(format_args!("it is not used: {reason}")),
        None => text::remark(format_args!(
            "it is not used while {} is set",
            installed::redirection(settings).unwrap_or("a variable that redirects the search")
        )),
    }
}
