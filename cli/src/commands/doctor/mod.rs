//! `clmux doctor`: examine → [`Report`] → findings → a screen, or JSON.

#![forbid(unsafe_code)]

mod context;
mod drivers;
mod findings;
mod hardware;
mod loaders;
mod machine;
mod program;
mod report;
#[cfg(unix)]
mod requests;
mod screen;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clmux_check_instrument::Clang;
use clmux_discovery::layers;
use clmux_discovery::search::Search;
use context::{DoctorContext, Progress};
use program::ProgramRun;
use report::{Compiler, Driver, Layer, Place, Report, Setting};

use crate::child::Trials;
use crate::drivers::installed::{self, Program};
use crate::prefix::Prefix;
use crate::{os, text};

/// Say what OpenCL programs get on this machine, what is wrong, and how to mend it
///
/// Shows the loader, the settings, the places searched, each driver and layer, and the order of
/// the platforms. Each driver is tried in a child process, for at most CLMUX_PROBE_TIMEOUT seconds,
/// and then all together. A small kernel is run on each device. The exit status is 0 if some
/// device ran it, and otherwise 1.
///
/// If a program fails though the doctor finds nothing, name it after `--`. The doctor then runs it
/// on clmux's library, and reports what happened inside it; the status is 1 if it got no platform.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print JSON, for programs
    #[arg(long)]
    json: bool,
    /// Examine the settings and drivers that this program or script gets, without running it
    #[arg(long, value_name = "NAME", conflicts_with = "command")]
    program: Option<OsString>,
    /// A program to run, with its arguments; its output goes to stderr
    #[arg(last = true, value_name = "PROGRAM", value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    // The trials are steered by variables, and would blame the drivers.
    ensure!(
        !clmux_os::is_privileged(),
        "an elevated process ignores your variables and files; use a prompt that is not elevated"
    );
    let prefix = &Prefix::locate()?;
    let words = &[args.program.as_slice(), &args.command].concat();
    let run = (!args.command.is_empty()).then(|| program::run(prefix, words)).transpose()?;
    let program = &Program::started_by(words, &prefix.loader());
    let (settings, executed) = (&program.settings(), os::executed(words));
    let trials = Trials::new(prefix, settings);
    let report = examine(&DoctorContext { prefix, settings, program, executed, trials }, run);
    if args.json {
        text::print_json(&report)?;
    } else {
        text::print(&screen::of(&report))?;
    }
    Ok(if report.ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn examine(context: &DoctorContext<'_>, program: Option<ProgramRun>) -> Report {
    let DoctorContext { prefix, settings, trials, .. } = context;
    let for_drivers = installed::search(settings, &prefix.location());
    let for_layers = layers::search(settings, || prefix.location());
    let examined = drivers::examine(context, for_drivers.candidates);
    let layers = try_layers(trials, &for_layers, &examined.survivors);
    let _progress = Progress::with("the loaders and the compiler");
    let mut report = Report {
        version: 1,
        ok: false,
        loaders: loaders::examine(context, &examined.drivers),
        settings: settings.in_force.iter().map(Setting::from).collect(),
        places: for_drivers.places.iter().chain(&for_layers.places).map(Place::from).collect(),
        gpus: hardware::of(
            examined.drivers.iter().flat_map(Driver::devices).map(|device| &device.facts),
        ),
        program,
        drivers: examined.drivers,
        clashes: examined.clashes,
        layers,
        order: examined.order,
        offline_compiler: Compiler::from(trials.compiler()),
        clang: Compiler::from(clang()),
        findings: Vec::new(),
    };
    report.ok = report.working_devices() > 0;
    report.findings = findings::all(&report, context, examined.warnings);
    report.ok &= report.program.as_ref().is_none_or(ProgramRun::got_a_platform);
    report
}

fn clang() -> Result<String, String> {
    match Clang::find() {
        _ if !cfg!(unix) => Err("`clmux check` does not look inside kernels on this system".into()),
        Some(clang) => Ok(format!("{}, for the checks inside kernels", clang.path().display())),
        None => Err("none; install clang for `clmux check` to look inside kernels".into()),
    }
}

/// Each layer is tried on top of those before it that work.
fn try_layers(trials: &Trials<'_>, search: &Search, drivers: &str) -> Vec<Layer> {
    let mut chain: Vec<&Path> = Vec::new();
    let layers = search.candidates.iter().map(|candidate| {
        let _progress = Progress::with(&candidate.name);
        let outcome = candidate.library.as_deref().map_err(Clone::clone).and_then(|library| {
            let title = trials.layers(drivers, &[&chain[..], &[library]].concat())?;
            chain.push(library);
            Ok(title)
        });
        let subject = report::Subject::new(candidate.clone(), outcome.as_ref().err().cloned());
        Layer { subject, title: outcome.ok().flatten() }
    });
    layers.collect()
}
