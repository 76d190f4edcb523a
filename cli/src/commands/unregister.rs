//! `clmux unregister`

use std::process::ExitCode;

use anyhow::{Result, bail};
use clmux_discovery::Settings;
use clmux_discovery::search::Source;
use clmux_os::escaped;

use crate::drivers::installed;
use crate::drivers::registration;
use crate::drivers::scope::Scope;
use crate::prefix::Prefix;
use crate::text;

/// Remove a driver that was registered
///
/// Removes its vendor file or registry value, and never its library. A file that belongs to a package is left
/// alone: use disable for such a driver.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The driver's name, as `clmux list` shows it
    name: String,
    #[command(flatten)]
    scope: Scope,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let known = installed::known(&Settings::read(), &Prefix::locate()?.location());
    let namesakes = known.iter().filter(|known| installed::is_called(known, &args.name));
    // Of those in this scope, one that is spelled exactly so goes first.
    let Some(candidate) = namesakes.min_by_key(|candidate| {
        (
            registration::scope_of(&candidate.source) != Some(args.scope),
            candidate.name.as_str() != args.name,
        )
    }) else {
        return Err(installed::unknown_name(&args.name, &known));
    };
    let (name, source) = (candidate.name.as_str(), &candidate.source);
    let disable = args.scope.command("disable", name);
    let refuse = |why: String| bail!(escaped(why));
    if let Some(package) = registration::package_behind(source) {
        return refuse(format!(
            "{source} belongs to the package {package}; instead run: {disable}"
        ));
    }
    match registration::scope_of(source) {
        Some(scope) if scope == args.scope => registration::unregister(candidate, scope)?,
        Some(scope) => {
            let (whom, right) = (
                if scope.system { "all users" } else { "you alone" },
                scope.command("unregister", name),
            );
            return refuse(format!("{name} is registered for {whom}; instead run: {right}"));
        }
        None => return refuse(format!("{name} comes from {source}; instead run: {disable}")),
    }
    let named =
        candidate.library.as_ref().map(|library| format!(", which named {}", library.display()));
    let entry = if matches!(source, Source::Registry(_)) { "the value in " } else { "" };
    text::print_line(format_args!("removed {entry}{source}{}", named.unwrap_or_default()))?;
    Ok(ExitCode::SUCCESS)
}
