//! One reading of a buffer's two guard zones.

use std::sync::Arc;

use clmux_kit::args::WaitForEvents;
use clmux_kit::cl::*;
use clmux_kit::{Driver, Event, Staging};

use super::entry::Guard;
use super::zones::{Filling, MARGIN, Pair, Reach, Zones};
use crate::model::{Tracked, is_in_order};

/// How many readings a piece of staging memory has room for.
const SLOTS: usize = 32;

/// The host memory for one reading.
pub(super) struct Slot {
    staging: Arc<Staging>,
    at: usize,
}

impl Slot {
    /// A GPU copies several times faster to pinned memory, which is dear to allocate.
    pub(super) fn allocate(driver: Driver, queue: &Tracked) -> Option<Vec<Self>> {
        let (size, context) = (SLOTS * 2 * MARGIN, queue.parent.as_ref()?.handle.cast());
        let staging = match queue.data.queue()?.device.is_cpu {
            true => Staging::new(driver, size),
            false => Staging::pinned(driver, context, queue.handle.cast(), size),
        };
        let staging = Arc::new(staging.ok()?);
        Some(
            (0..size).step_by(2 * MARGIN).map(|at| Self { staging: staging.clone(), at }).collect(),
        )
    }
}

pub(super) struct Reading {
    zones: Arc<Zones>,
    filling: Filling,
    pub(super) slot: Slot,
    pub(super) pair: Arc<Pair>,
}

impl Reading {
    /// An out-of-order queue needs the event of the `launch` that it follows.
    pub(super) fn enqueue(
        slot: Slot,
        queue: &Tracked,
        guard: &Guard,
        launch: Option<Event>,
    ) -> Option<Self> {
        let after = match is_in_order(queue) {
            true => Vec::new(),
            false => launch.into_iter().chain(slot.staging.mapped()).collect(),
        };
        let filling = guard.zones.state().filling;
        let read = |at, offset| {
            slot.staging.read(at, queue.handle.cast(), (*guard.whole, offset, MARGIN), &after).ok()
        };
        let [front, back] = guard.zones.offsets();
        let first = read(slot.at, front)?;
        let Some(second) = read(slot.at + MARGIN, back) else {
            // The first read may still write there.
            std::mem::forget(slot);
            return None;
        };
        Some(Self { zones: guard.zones.clone(), filling, slot, pair: Pair([first, second]).into() })
    }

    pub(super) fn is_pending(&self, driver: Driver) -> bool {
        self.pair.status(driver) > CL_COMPLETE
    }

    /// Says whether it has ended.
    pub(super) fn wait(&self, driver: Driver) -> bool {
        driver.call(WaitForEvents { num_events: 2, event_list: self.pair.events()[..].into() });
        !self.is_pending(driver)
    }

    /// What no earlier reading has shown. `None` if this one has failed.
    pub(super) fn damage(&self, driver: Driver) -> Option<[Option<Reach>; 2]> {
        if self.pair.status(driver) != CL_COMPLETE {
            self.zones.change(|state| state.sound_at = None);
            return None;
        }
        let mut bytes = vec![0; 2 * MARGIN];
        self.slot.staging.copy(self.slot.at, &mut bytes);
        Some(self.zones.judge(driver, &self.filling, &bytes))
    }
}
