//! The library's start-up: discovery, then layers, then the fast path. It runs once.

use std::io::{self, IsTerminal};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use tracing::level_filters::LevelFilter;
use tracing::{error, info, warn};

use crate::listing::Listing;
use crate::os::{self, Module};
use crate::turn::{contained, in_turn};
use crate::{Discovery, Home, Settings, api, layers, own_settings, warnings};

const ASK_THE_DOCTOR: &str = "no OpenCL platform is available; run `clmux doctor` to see why";

static STARTED: AtomicBool = AtomicBool::new(false);

/// Finds out where we are, for the work that loads drivers.
pub(crate) fn locate() -> Home {
    let Some(module) = Module::own() else { return Home::default() };
    clmux_dispatch::set_own_code(module.span.clone());
    module.absolute_path().map_or_else(Home::default, |path| Home::of(&path))
}

/// Returns once start-up has ended, or at once on the thread that is running it.
#[inline]
pub(crate) fn ensure_started() {
    if !STARTED.load(Acquire) {
        start_in_turn();
    }
}

#[cold]
fn start_in_turn() {
    in_turn(|| {
        if !STARTED.load(Acquire) {
            // After a panic the program goes on with whatever was published by then.
            contained(start);
            STARTED.store(true, Release);
        }
    });
}

fn start() {
    let (settings, home) = (own_settings::settle(), locate());
    // SAFETY: loading the machine's drivers is what the program asked for.
    let mut discovery = unsafe { Discovery::new(settings, &home) };
    discovery.run();
    let installed = &*discovery.platforms.leak();
    // Before the layers are loaded: they list platforms while they initialise.
    let listing = Listing::update(|members| members.installed = Some(installed));
    if let Some(platform) = listing.members.sole_back_end() {
        clmux_dispatch::set_sole_back_end(platform.table);
    }
    if tracing::enabled!(tracing::Level::ERROR) {
        let platforms = listing.members.in_order();
        warnings::about_choices(settings, &discovery.report, &platforms)
            .iter()
            .for_each(|text| warn!("{text}"));
        log_order(listing, settings);
    }

    // SAFETY: as for the drivers.
    let chain = unsafe { layers::Chain::load(settings) };
    clmux_dispatch::set_general_table(chain.top);
    if std::ptr::eq(chain.top, &api::BASE) && listing.members.sole_back_end().is_none() {
        // SAFETY: as just checked; and without a plain back end, every driver is an ICD.
        unsafe { clmux_dispatch::permit_lanes() };
        if let [only] = installed {
            // SAFETY: it is a live platform.
            unsafe { clmux_dispatch::open_lane(only.handle.as_ptr()) };
        }
    }
}

fn log_order(listing: &Listing, settings: &Settings) {
    for (index, shown) in listing.shown.iter().enumerate() {
        info!(
            "platform {index} is \"{}\", of driver {}",
            shown.platform.about.name, shown.platform.driver
        );
    }
    match (listing.shown.len(), settings.default_platform) {
        (0, _) => error!("{ASK_THE_DOCTOR}"),
        (count, wanted) if wanted >= count => {
            warn!(
                "OCL_ICD_DEFAULT_PLATFORM={wanted} is out of range: the last is {}; using platform 0",
                count - 1
            );
        }
        _ => {}
    }
}

/// Tells a person at a terminal, once, why the program is about to fail.
#[cold]
pub(crate) fn hint_at_doctor() {
    static GIVEN: AtomicBool = AtomicBool::new(false);
    if !STARTED.load(Acquire) || GIVEN.swap(true, Relaxed) {
        return;
    }
    contained(|| {
        let Settings { log, log_file, .. } = own_settings::current();
        let logged_there = log.is_some() && log_file.is_none();
        if *log != Some(LevelFilter::OFF) && !logged_there && io::stderr().is_terminal() {
            os::write_stderr(&format!("clmux: {ASK_THE_DOCTOR}\n"));
        }
    });
}
