//! What a user who has asked for no log is told all the same.

#![forbid(unsafe_code)]

use std::io::{self, IsTerminal};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clmux_discovery::Settings;
use clmux_discovery::driver::AcceptedDriver;
use clmux_discovery::pipeline::report::Report;
use clmux_discovery::pipeline::warnings;
use clmux_dispatch::sync::AtomicRef;
use tracing::level_filters::LevelFilter;

use super::init_lock::contained;
use super::settings;

pub(crate) const ASK_THE_DOCTOR: &str =
    "no OpenCL platform is available; run `clmux doctor` to see why";
const ASK_ABOUT_THE_PROGRAM: &str = "no OpenCL platform is available; for a remedy, run this program again as `clmux doctor -- PROGRAM`";

static IS_DUE: AtomicBool = AtomicBool::new(false);

/// A line for each driver that was refused.
static REFUSALS: AtomicRef<String> = AtomicRef::none();

/// Keeps the faults of `report` for the hint. The doctor may not meet them in its own process.
pub(crate) fn remember(report: &Report<AcceptedDriver>) {
    const MOST: usize = 3;
    let faults = report.verdicts.iter().filter_map(|it| Some((&it.candidate.name, it.fault()?)));
    let lines = faults.take(MOST).map(|(name, fault)| {
        clmux_os::escaped(format_args!("clmux: driver {name} was refused: {fault}")) + "\n"
    });
    let lines: String = lines.collect();
    if !lines.is_empty() {
        REFUSALS.offer(None, lines);
    }
}

/// All tasks of a job would share one GPU, and nothing else would show it.
pub(crate) fn warn_of_missing_rank(settings: &Settings) {
    let Some(warning) = warnings::about_rank(settings) else { return };
    if settings.log.is_some() {
        tracing::warn!("{warning}");
    } else {
        clmux_os::write_stderr(&format!("clmux: {}\n", clmux_os::escaped(warning)));
    }
}

/// Called when start-up has ended. Before that, a driver or a layer is the one who asks.
pub(crate) fn allow() {
    IS_DUE.store(true, Relaxed);
}

/// Tells a person at a terminal, once, why the program is about to fail.
#[cold]
pub(crate) fn give() {
    if !IS_DUE.swap(false, Relaxed) {
        return;
    }
    contained(|| {
        let Settings { log, log_file, .. } = settings::current();
        let logged_there = log.is_some() && log_file.is_none();
        if *log != Some(LevelFilter::OFF) && !logged_there && io::stderr().is_terminal() {
            clmux_os::write_stderr(&match REFUSALS.get() {
                Some(lines) => format!("{lines}clmux: {ASK_ABOUT_THE_PROGRAM}\n"),
                None => format!("clmux: {ASK_THE_DOCTOR}\n"),
            });
        }
    });
}
