//! One reading of a buffer's two guard zones.

use std::sync::Arc;

use clmux_kit::args::WaitForEvents;
use clmux_kit::cl::*;
use clmux_kit::{Driver, Event};
use clmux_state::is_in_order;

use super::memory::Guard;
use super::slots::Slot;
use super::zones::{Filling, MARGIN, Pair, Reach, Zones};
use crate::model::Tracked;

pub(super) struct Reading {
    zones: Arc<Zones>,
    filling: Filling,
    pub(super) slot: Slot,
    pub(super) pair: Arc<Pair>,
}

impl Reading {
    /// An out-of-order queue needs the event of the command that it follows. The error gives the
    /// slot back.
    pub(super) fn enqueue(
        slot: Slot,
        queue: &Tracked,
        guard: &Guard,
        follows: Option<Event>,
    ) -> Result<Self, Slot> {
        let after = follows.filter(|_| !is_in_order(queue));
        let filling = guard.zones.state().filling;
        let read = |at, offset| {
            slot.staging.read(
                at,
                queue.handle.cast(),
                (*guard.whole, offset, MARGIN),
                after.as_slice(),
            )
        };
        let [front, back] = guard.zones.offsets();
        let Ok(first) = read(slot.at, front) else { return Err(slot) };
        let pair = Pair::Reads(first, read(slot.at + MARGIN, back).ok()).into();
        Ok(Self { zones: guard.zones.clone(), filling, slot, pair })
    }

    pub(super) fn is_pending(&self, driver: Driver) -> bool {
        self.pair.status(driver) > CL_COMPLETE
    }

    /// Says whether it has ended.
    pub(super) fn wait(&self, driver: Driver) -> bool {
        driver.call(WaitForEvents { num_events: 2, event_list: self.pair.events()[..].into() });
        !self.is_pending(driver)
    }

    /// What no earlier reading has shown.
    pub(super) fn damage(&self, driver: Driver) -> [Option<Reach>; 2] {
        let mut bytes = vec![0; 2 * MARGIN];
        let is_read = matches!(*self.pair, Pair::Reads(_, Some(_)))
            && self.pair.status(driver) == CL_COMPLETE
            && self.slot.staging.copy(self.slot.at, &mut bytes);
        if !is_read {
            self.zones.change(|state| state.sound_at = None);
            return [None; 2];
        }
        self.zones.judge(driver, &self.filling, &bytes)
    }
}
