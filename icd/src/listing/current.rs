//! Which listing is in force.
//!
//! That of the installed drivers is published for good, and is read without a lock. While embedded
//! drivers are registered, a second one has their platforms too. It is replaced as they come and
//! go, so its readers share it by a count.

use std::ops::Deref;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use clmux_discovery::pipeline::warnings;
use clmux_discovery::{Handle, Platform};
use clmux_dispatch::sync::{AtomicRef, leak};
use clmux_dispatch::types::cl_platform_id;
use clmux_os::without_fork;
use parking_lot::Mutex;
use tracing::{error, info, warn};

use super::platforms::Listing;
use crate::host::hint::ASK_THE_DOCTOR;
use crate::host::init_lock::{self, Stage, contained};
use crate::host::settings;

static EMPTY: Listing = Listing::EMPTY;
/// The installed platforms as they were found, and then in their order.
static FOUND: AtomicRef<Listing> = AtomicRef::none();
static ORDERED: AtomicRef<Listing> = AtomicRef::none();

static HAS_EMBEDDED: AtomicBool = AtomicBool::new(false);
/// It is only taken inside `without_fork`, so no child inherits it held.
static EMBEDDED: Mutex<Embedded> = Mutex::new(Embedded { platforms: Vec::new(), merged: None });

struct Embedded {
    platforms: Vec<Arc<Platform>>,
    /// The installed listing that they were last merged with, and the result.
    merged: Option<(&'static Listing, Arc<Listing>)>,
}

/// A listing that stays valid for as long as this lives.
pub(crate) enum Current {
    Installed(&'static Listing),
    WithEmbedded(Arc<Listing>),
}

impl Deref for Current {
    type Target = Listing;

    fn deref(&self) -> &Listing {
        match self {
            Self::Installed(listing) => listing,
            Self::WithEmbedded(listing) => listing,
        }
    }
}

/// The installed platforms, in order only if something has needed that.
pub(crate) fn installed() -> Option<&'static Listing> {
    ORDERED.get().or(FOUND.get())
}

/// For a call to which neither the order nor the choice of devices matters.
pub(crate) fn in_any_order() -> Current {
    with_embedded(installed())
}

/// For a call to which the choice of devices matters, but not the order.
pub(crate) fn chosen() -> Current {
    if chooses_devices() { ordered() } else { in_any_order() }
}

/// The listing as programs see it. The first call may ask the drivers for their devices, which
/// starts their threads. A driver that calls back meanwhile sees no platforms.
pub(crate) fn ordered() -> Current {
    if let (None, Some(found)) = (ORDERED.get(), FOUND.get()) {
        put_in_order(found);
    }
    with_embedded(ORDERED.get())
}

/// For a call on `platform`, where NULL means the default one.
pub(crate) fn for_platform(platform: cl_platform_id) -> Current {
    match installed() {
        _ if platform.is_null() => ordered(),
        Some(installed)
            if !chooses_devices() && installed.find(Handle::new(platform)).is_some() =>
        {
            Current::Installed(installed)
        }
        _ => chosen(),
    }
}

/// Publishes what start-up has found.
pub(crate) fn publish(platforms: Vec<Platform>) -> &'static Listing {
    let settings = settings::current();
    let can_wait = settings.ordering().needs_devices(&platforms);
    let found = leak(Listing::new(platforms.into_iter().map(Arc::new).collect(), false, settings));
    FOUND.set(found);
    if !can_wait {
        put_in_order(found);
    }
    found
}

pub(crate) fn change_embedded(change: impl FnOnce(&mut Vec<Arc<Platform>>)) {
    without_fork(|| {
        let mut embedded = EMBEDDED.lock();
        change(&mut embedded.platforms);
        embedded.merged = None;
        HAS_EMBEDDED.store(!embedded.platforms.is_empty(), Release);
    });
}

fn chooses_devices() -> bool {
    FOUND.get().is_some() && settings::current().devices.is_active()
}

fn with_embedded(installed: Option<&'static Listing>) -> Current {
    let merged = installed.filter(|_| HAS_EMBEDDED.load(Acquire)).and_then(merged_with);
    merged.map_or(Current::Installed(installed.unwrap_or(&EMPTY)), Current::WithEmbedded)
}

#[cold]
fn merged_with(installed: &'static Listing) -> Option<Arc<Listing>> {
    let merge = || {
        let Embedded { platforms, merged } = &mut *EMBEDDED.lock();
        merged.take_if(|(base, _)| !ptr::eq(*base, installed));
        let new = || (installed, installed.with_embedded(platforms, settings::current()).into());
        merged.get_or_insert_with(new).1.clone()
    };
    contained(|| without_fork(merge))
}

#[inline(never)]
fn put_in_order(found: &'static Listing) {
    init_lock::run(Stage::Ordering, || {
        if ORDERED.get().is_some() {
            return;
        }
        let settings = settings::current();
        let mut platforms: Vec<_> = found.all.iter().map(|it| Platform::clone(it)).collect();
        settings.ordering().apply(&mut platforms);
        let platforms = platforms.into_iter().map(Arc::new).collect();
        ORDERED.set(leak(Listing::new(platforms, true, settings)));
        if tracing::enabled!(tracing::Level::ERROR) {
            log_order(&in_any_order());
        }
    });
}

#[cold]
fn log_order(listing: &Listing) {
    let settings = settings::current();
    for warning in
        warnings::about_selection(&settings.devices.among(listing.all.iter().map(Arc::as_ref)))
    {
        warn!("{warning}");
    }
    for (index, visible) in listing.visible.iter().enumerate() {
        let Platform { about, driver, .. } = &*visible.platform;
        info!("platform {index} is \"{}\", of driver {driver}", about.name);
    }
    match (listing.visible.len().checked_sub(1), settings.default_platform) {
        (None, _) => error!("{ASK_THE_DOCTOR}"),
        (Some(last), wanted) if wanted > last => warn!(
            "OCL_ICD_DEFAULT_PLATFORM={wanted} is out of range: the last is {last}; using platform 0"
        ),
        _ => {}
    }
}
