//! A list of platforms, with the user's choice of devices applied. It never changes.

use std::sync::Arc;

use clmux_discovery::platform::DriverKind;
use clmux_discovery::{Handle, Platform, Settings};

pub(crate) struct Listing {
    /// Hidden ones too.
    pub(crate) all: Vec<Arc<Platform>>,
    pub(crate) visible: Vec<Visible>,
    /// If not, they stand as they were found, and no device is hidden yet.
    pub(crate) is_ordered: bool,
    default: usize,
}

pub(crate) struct Visible {
    pub(crate) platform: Arc<Platform>,
    /// The devices that programs see, if not all.
    pub(crate) chosen: Option<Vec<Handle>>,
}

impl Listing {
    pub(super) const EMPTY: Self =
        Self { all: Vec::new(), visible: Vec::new(), is_ordered: false, default: 0 };

    pub(super) fn new(all: Vec<Arc<Platform>>, is_ordered: bool, settings: &Settings) -> Self {
        let choice = &settings.devices;
        let selection = choice.among(all.iter().map(Arc::as_ref));
        let show = |platform: &Arc<Platform>| {
            let taken = platform.devices.iter().filter(|device| selection.takes(device));
            let chosen: Vec<_> = taken.map(|device| device.handle).collect();
            let vanishes = choice.is_active() && platform.was_asked && chosen.is_empty();
            let chosen = Some(chosen).filter(|chosen| chosen.len() < platform.devices.len());
            (!vanishes).then(|| Visible { platform: platform.clone(), chosen })
        };
        let visible = all.iter().filter_map(show).collect();
        Self { all, visible, is_ordered, default: settings.default_platform }
    }

    /// Embedded platforms are fallbacks: they come last, unless `CLMUX_DRIVERS` ranks them higher.
    pub(super) fn with_embedded(&self, embedded: &[Arc<Platform>], settings: &Settings) -> Self {
        let mut all = self.all.clone();
        for new in embedded.iter().filter(|_| self.sole_back_end().is_none()) {
            if all.iter().all(|platform| platform.handle != new.handle) {
                let rank = new.precedence.rank;
                all.insert(all.partition_point(|it| it.precedence.rank <= rank), new.clone());
            }
        }
        Self::new(all, self.is_ordered, settings)
    }

    pub(crate) fn default_platform(&self) -> Option<&Visible> {
        self.visible.get(self.default).or(self.visible.first())
    }

    pub(crate) fn find(&self, handle: Handle) -> Option<&Visible> {
        self.visible.iter().find(|visible| visible.platform.handle == handle)
    }

    /// The plain library's platform, if that is the back end.
    pub(crate) fn sole_back_end(&self) -> Option<&Platform> {
        self.all.first().map(Arc::as_ref).filter(|first| first.about.kind == DriverKind::Plain)
    }
}
