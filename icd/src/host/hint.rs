//! The one line that a person at a terminal gets when a program finds no platform.

#![forbid(unsafe_code)]

use std::io::{self, IsTerminal};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clmux_discovery::Settings;
use tracing::level_filters::LevelFilter;

use super::init_lock::contained;
use super::settings;

pub(crate) const ASK_THE_DOCTOR: &str =
    "no OpenCL platform is available; run `clmux doctor` to see why";

static IS_DUE: AtomicBool = AtomicBool::new(false);

/// Called when start-up has ended. Before that, a driver or a layer is the one who asks.
pub(crate) fn allow() {
    IS_DUE.store(true, Relaxed);
}

/// Says, once, why the program is about to fail.
#[cold]
pub(crate) fn give() {
    if !IS_DUE.swap(false, Relaxed) {
        return;
    }
    contained(|| {
        let Settings { log, log_file, .. } = settings::current();
        let logged_there = log.is_some() && log_file.is_none();
        if *log != Some(LevelFilter::OFF) && !logged_there && io::stderr().is_terminal() {
            clmux_os::write_stderr(&format!("clmux: {ASK_THE_DOCTOR}\n"));
        }
    });
}
