//! Bounding the memory that guard zones take.

use std::sync::Arc;

use clmux_kit::{Driver, Mem};
use parking_lot::Mutex;

use crate::model::Tracked;
use crate::order::Command;
use crate::schedule::Schedule;

/// Their zones take 32 MiB of the device's memory.
pub(crate) const MOST_GUARDED: usize = 1 << 12;

/// The guarded buffers whose memory the driver still has.
pub(super) struct Census {
    schedule: &'static Schedule,
    /// Each has a share until the driver destroys it, which a command in flight puts off.
    living: Arc<()>,
    /// Where that is not put off, the last command on each buffer that has been released.
    lingering: Mutex<Vec<Arc<Command>>>,
}

impl Census {
    pub(super) fn new(schedule: &'static Schedule) -> Self {
        Self { schedule, living: Arc::default(), lingering: Mutex::default() }
    }

    pub(super) fn has_room(&self) -> bool {
        let (living, mut lingering) = (Arc::strong_count(&self.living) - 1, self.lingering.lock());
        if living + lingering.len() >= MOST_GUARDED {
            self.schedule.ask(|order| lingering.retain(|command| !order.is_past(command)));
        }
        living + lingering.len() < MOST_GUARDED
    }

    pub(super) fn add(&self, driver: Driver, buffer: Mem) {
        let share = self.living.clone();
        _ = driver.on_destroy(buffer, move || drop(share));
    }

    /// The program is giving up its last reference.
    pub(super) fn note_release(&self, buffer: &Tracked) {
        let context = buffer.parent.as_ref().and_then(|context| context.data.context());
        if context.is_some_and(|it| it.devices.iter().any(|device| device.quirks.destroys_early))
            && let Some(storage) = buffer.data.own.storage()
        {
            let last = self.schedule.ask(|order| {
                storage.history.lock().last_in_flight(order).map(|it| it.command.clone())
            });
            self.lingering.lock().extend(last);
        }
    }
}
