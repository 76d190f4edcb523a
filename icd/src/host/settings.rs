//! The settings of the process that the library is in.
//!
//! They are read for good when discovery starts. A constructor may register a driver long before
//! that, and the program must still be able to set its variables in `main`.

#![forbid(unsafe_code)]

use clmux_discovery::Settings;
use clmux_dispatch::sync::AtomicRef;
use tracing::{debug, warn};

use super::log;

static EARLY: AtomicRef<Settings> = AtomicRef::none();
static FINAL: AtomicRef<Settings> = AtomicRef::none();

/// The final ones, or until then those of the first call.
pub(crate) fn current() -> &'static Settings {
    FINAL.get().unwrap_or_else(|| read_once(&EARLY))
}

/// Reads them for good, and logs them. Only one thread at a time may call it.
pub(crate) fn read_final() -> &'static Settings {
    FINAL.get().unwrap_or_else(|| {
        let settings = read_once(&FINAL);
        settings.complaints.iter().for_each(|complaint| warn!("{complaint}"));
        for given in &settings.in_force {
            debug!("{}={}, from {}", given.name, given.text.display(), given.origin);
        }
        settings
    })
}

/// It takes no lock: a constructor that registers a driver must never wait for discovery.
fn read_once(place: &'static AtomicRef<Settings>) -> &'static Settings {
    loop {
        if let Some(settings) = place.get() {
            return settings;
        }
        let settings = Settings::read();
        log::start(&settings);
        place.offer(None, settings);
    }
}
