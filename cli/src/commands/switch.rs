//! `clmux disable` and `clmux enable`

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clmux_discovery::DriverName;
use clmux_discovery::Settings;
use clmux_discovery::search::Candidate;
use clmux_discovery::settings::{FILE_NAME, SettingValue};

use crate::child::Trials;
use crate::drivers::scope::Scope;
use crate::drivers::{atomic, installed, settings_file};
use crate::prefix::Prefix;
use crate::text;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The driver's name, as `clmux list` shows it
    name: String,
    #[command(flatten)]
    scope: Scope,
}

pub(crate) fn run(args: &Args, enabled: bool) -> Result<ExitCode> {
    let (prefix, settings) = (Prefix::locate()?, Settings::read());
    let path = args.scope.folder()?.join(FILE_NAME);
    let untouched = || format!("{} is left as it is", path.display());

    let lock = atomic::lock(args.scope);
    let old = settings_file::read(&path).with_context(untouched)?;
    let mentions = |name: &str| settings_file::mentions(&old, name).with_context(untouched);
    let known = installed::known(&settings, &prefix.location());
    let (typed, known_as) =
        (args.name.trim(), |it: &&Candidate| installed::is_called(it, &args.name));
    let driver = match known.iter().find(known_as) {
        Some(candidate) => candidate.name.clone(),
        // A driver may have been removed since it was disabled.
        None if mentions(typed)? => DriverName::new(typed),
        None => return Err(installed::unknown_name(&args.name, &known)),
    };
    // The file may know a driver by its alias.
    let name = match driver.alias() {
        Some(alias) if mentions(alias)? => alias,
        _ => driver.as_str(),
    };
    let inherited = !args.scope.system && disabling(&settings, name).is_some();
    let needless = enabled && !mentions(name)? && !inherited;
    let new = settings_file::with_switch(&old, name, enabled).with_context(untouched)?;

    let state = if enabled { "enabled" } else { "disabled" };
    if needless || new == old {
        text::print_line(format_args!("{name} is already {state}"))?;
    } else {
        atomic::replace(&path, &new, args.scope)?;
        text::print_line(format_args!("{state} {name} in {}", path.display()))?;
    }
    drop(lock);
    remark_if_overruled(&driver, enabled, &path);
    Trials::new(&prefix, &settings).remark_on_other_loader();
    Ok(ExitCode::SUCCESS)
}

/// The line in force that disables this driver.
fn disabling<'a>(settings: &'a Settings, name: &str) -> Option<&'a SettingValue> {
    let name = name.to_lowercase();
    settings.in_force.iter().find(|given| given.name == "disabled" && given.text == *name)
}

fn remark_if_overruled(name: &DriverName, enabled: bool, path: &Path) {
    // An elevated process does not see the user's file.
    if clmux_os::is_privileged() {
        return;
    }
    let settings = Settings::read();
    match (settings.drivers.rank(name), enabled) {
        (Err(reason), true) => text::remark(format_args!("{name} is still not used: {reason}")),
        (Ok(_), false) if disabling(&settings, name.as_str()).is_some() => {
            text::remark(format_args!("{name} is still used here: CLMUX_DRIVERS asks for it"));
        }
        (Ok(_), false) => text::remark(format_args!(
            "{name} is still used for you: your own {FILE_NAME} enables it, which beats {}",
            path.display()
        )),
        _ => {}
    }
}
