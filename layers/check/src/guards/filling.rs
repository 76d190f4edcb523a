//! Seeing to it that a buffer's zones hold their pattern when a launch begins.

use std::sync::Arc;

use clmux_kit::Driver;
use clmux_kit::cl::*;
use clmux_state::is_in_order;

use super::memory::Guard;
use super::zones::Pair;
use crate::model::Tracked;
use crate::order::Command;
use crate::schedule::Schedule;

/// A launch on its way to the driver.
pub(super) struct Filler<'a> {
    pub(super) driver: Driver,
    pub(super) schedule: &'a Schedule,
    pub(super) queue: &'a Tracked,
    pub(super) launch: &'a Arc<Command>,
    /// Whether readings will follow it.
    pub(super) is_read: bool,
    /// The inspector's count of unchecked commands.
    pub(super) unchecked: u64,
}

impl Filler<'_> {
    /// Adds to `waits` the layer's commands that the launch must wait for. False if the driver refuses.
    pub(super) fn prepare(&self, guard: &Guard, waits: &mut Vec<Arc<Pair>>) -> bool {
        let Self { driver, schedule, queue, launch, is_read, unchecked } = *self;
        let state = guard.zones.state();
        let follows_latest = state.latest.is_some_and(|latest| {
            if latest.launch.stamp.stream == launch.stamp.stream && is_in_order(queue) {
                return true;
            }
            let status = latest.pair.status(driver);
            // Or else the readings for an earlier launch might show what this one does.
            let must_wait = status > CL_COMPLETE
                && latest.is_prompt
                && schedule.ask(|order| order.can_follow(&latest.launch, launch));
            waits.extend(must_wait.then_some(latest.pair));
            must_wait || status == CL_COMPLETE
        });
        // With no reading to follow, a fill that comes late can only hide a damage.
        if state.sound_at == Some(unchecked) && (state.is_confirmed || follows_latest || !is_read) {
            return true;
        }
        let Some(fill) =
            guard.zones.fill(driver, queue.handle.cast(), *guard.whole, launch, unchecked)
        else {
            return false;
        };
        waits.extend((!is_in_order(queue)).then_some(fill));
        true
    }
}
