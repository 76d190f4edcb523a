//! The library's start-up: discovery, then layers, then the fast path. It runs once.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use clmux_discovery::driver::AcceptedDriver;
use clmux_discovery::pipeline::report::Report;
use clmux_discovery::pipeline::warnings;
use clmux_discovery::{Discovery, Settings};
use tracing::warn;

use crate::host::init_lock::{self, Stage, contained};
use crate::host::{hint, location, settings};
use crate::{hooks, listing};

static STARTED: AtomicBool = AtomicBool::new(false);

/// Returns once start-up has ended, or at once on the thread that is running it.
#[inline]
pub(crate) fn ensure_started() {
    if !STARTED.load(Acquire) {
        start_once();
    }
}

#[cold]
fn start_once() {
    init_lock::run(Stage::Loading, || {
        if !STARTED.load(Acquire) {
            // After a panic the program goes on with whatever was published by then.
            contained(start);
            hint::allow();
            STARTED.store(true, Release);
        }
    });
}

fn start() {
    let (settings, location) = (settings::read_final(), location::find());
    // SAFETY: loading the machine's drivers is what the program asked for.
    let mut discovery = unsafe { Discovery::new(settings, &location) };
    discovery.load_all();
    hint::remember(&discovery.report);
    hint::warn_of_missing_rank(settings);
    // Before the layers are loaded: they list platforms while they initialise.
    let installed = listing::publish(discovery.platforms);
    if let Some(platform) = installed.sole_back_end() {
        clmux_dispatch::set_sole_back_end(platform.table());
    }
    if tracing::enabled!(tracing::Level::WARN) {
        warn_of_idle_patterns(settings, &discovery.report);
    }

    // SAFETY: the user has named these layers, as the drivers.
    let layers = unsafe { hooks::load_layers(settings) };
    clmux_dispatch::set_general_table(layers.top());
    if layers.allows_fast_path() && installed.sole_back_end().is_none() {
        // SAFETY: no layer hands out objects, and without a plain back end every driver is an ICD.
        unsafe { clmux_dispatch::allow_fast_path() };
        if let [only] = &installed.all[..] {
            // SAFETY: it is a live platform.
            unsafe { clmux_dispatch::enable_fast_path(only.handle.as_ptr()) };
        }
    }
}

#[cold]
fn warn_of_idle_patterns(settings: &Settings, report: &Report<AcceptedDriver>) {
    let listing = listing::in_any_order();
    let candidates = report.verdicts.iter().map(|verdict| &verdict.candidate);
    let named = candidates.filter(|it| !it.source.is_guess()).map(|it| &it.name);
    let names: Vec<_> = named.chain(listing.all.iter().map(|it| &it.driver)).collect();
    warnings::about_drivers(settings, &names).iter().for_each(|warning| warn!("{warning}"));
}
