//! The platforms that programs see. Each change publishes a new list, so readers never wait.

#![forbid(unsafe_code)]

use clmux_dispatch::sync::{AtomicRef, Chain};

use crate::{Device, Handle, Kind, Platform, Settings, own_settings};

static EMPTY: Listing = Listing {
    members: Members { installed: None, embedded: Vec::new() },
    shown: Vec::new(),
    default: 0,
};
static CURRENT: AtomicRef<Listing> = AtomicRef::none();
static EVER_PUBLISHED: Chain<Listing> = Chain::empty();

#[derive(PartialEq)]
pub(crate) struct Listing {
    pub(crate) members: Members,
    /// In the order in which programs see them.
    pub(crate) shown: Vec<Shown>,
    default: usize,
}

/// The platforms that exist, shown or not.
#[derive(Clone, PartialEq)]
pub(crate) struct Members {
    /// In order; `None` until discovery has ended.
    pub(crate) installed: Option<&'static [Platform]>,
    pub(crate) embedded: Vec<&'static Platform>,
}

#[derive(PartialEq)]
pub(crate) struct Shown {
    pub(crate) platform: &'static Platform,
    /// The devices that programs see, if not all.
    pub(crate) chosen: Option<Vec<Handle>>,
}

impl Listing {
    pub(crate) fn current() -> &'static Self {
        CURRENT.get().unwrap_or(&EMPTY)
    }

    /// `change` runs again if another thread publishes first.
    pub(crate) fn update(change: impl Fn(&mut Members)) -> &'static Self {
        loop {
            let current = CURRENT.get();
            let mut members = current.unwrap_or(&EMPTY).members.clone();
            change(&mut members);
            let new = EVER_PUBLISHED.intern(Self::of(members, own_settings::current()));
            if CURRENT.replace(current, new) {
                return new;
            }
        }
    }

    pub(crate) fn default_platform(&self) -> Option<&Shown> {
        self.shown.get(self.default).or(self.shown.first())
    }

    fn of(members: Members, settings: &Settings) -> Self {
        let platforms = members.in_order();
        let all = devices_of(&platforms);
        let choice = &settings.devices;
        let show = |platform: &'static Platform| {
            let taken = platform.devices.iter().filter(|device| choice.takes(device, &all));
            let chosen: Vec<_> = taken.map(|device| device.handle).collect();
            let vanishes = choice.is_active() && platform.was_asked && chosen.is_empty();
            let chosen = Some(chosen).filter(|chosen| chosen.len() < platform.devices.len());
            (!vanishes).then_some(Shown { platform, chosen })
        };
        let shown = platforms.iter().copied().filter_map(show).collect();
        Self { members, shown, default: settings.default_platform }
    }
}

impl Members {
    /// The plain library's platform, if that is the back end.
    pub(crate) fn sole_back_end(&self) -> Option<&'static Platform> {
        self.installed?.first().filter(|platform| platform.about.kind == Kind::Plain)
    }

    /// Embedded platforms are fallbacks: they come last, unless `CLMUX_DRIVERS` ranks them higher.
    pub(crate) fn in_order(&self) -> Vec<&'static Platform> {
        let Some(installed) = self.installed else { return Vec::new() };
        let mut platforms: Vec<_> = installed.iter().collect();
        for &guest in self.embedded.iter().filter(|_| self.sole_back_end().is_none()) {
            if platforms.iter().all(|platform| platform.handle != guest.handle) {
                let place = platforms
                    .partition_point(|platform| platform.precedence.rank <= guest.precedence.rank);
                platforms.insert(place, guest);
            }
        }
        platforms
    }
}

pub(crate) fn devices_of<'a>(platforms: &[&'a Platform]) -> Vec<&'a Device> {
    platforms.iter().flat_map(|platform| &platform.devices).collect()
}
