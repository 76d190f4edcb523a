//! Keeping NVIDIA's driver from copying a guarded buffer that the program releases.
//!
//! It saves a sub-buffer for its parent's sake, through the host, at 0.7 ms for each megabyte. After
//! any command on the parent there is nothing to save.

use clmux_kit::args::EnqueueMigrateMemObjects;
use clmux_kit::{Driver, In, Out, Queue};

use super::entry::Guard;
use crate::model::Tracked;
use crate::order::Stream;
use crate::schedule::Schedule;

/// A smaller one is copied in about the time that a command takes.
const LEAST_SIZE: u64 = 1 << 16;

/// The queue that last used `buffer`, if it is to get that command.
pub(crate) fn queue_for(buffer: &Tracked, schedule: &Schedule) -> Option<Stream> {
    let context = buffer.parent.as_ref()?.data.context()?;
    let is_copied = context.devices.iter().all(|it| it.quirks.copies_released_sub_buffers);
    if !is_copied || buffer.size? < LEAST_SIZE || context.uses_several_devices() {
        return None;
    }
    let stamp = buffer.data.own.storage()?.history.lock().last()?.command.stamp;
    // Behind other work, the command would keep memory that the program may need at once.
    let is_harmless = schedule.ask(|order| !order.has_ended(stamp) || order.is_idle(stamp.stream));
    is_harmless.then_some(stamp.stream)
}

/// The whole is on that queue's device already, so nothing moves.
pub(crate) fn prevent(driver: Driver, queue: Queue, guard: &Guard) {
    driver.call(EnqueueMigrateMemObjects {
        command_queue: queue,
        num_mem_objects: 1,
        mem_objects: (&[*guard.whole][..]).into(),
        flags: 0,
        num_events_in_wait_list: 0,
        event_wait_list: In::NULL,
        event: Out::NULL,
    });
}
