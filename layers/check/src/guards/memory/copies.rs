//! Keeping NVIDIA's driver from copying a guarded buffer that the program releases.
//!
//! It saves a sub-buffer for its parent's sake, through the host, at 0.7 ms for each megabyte. After
//! any command on the parent there is nothing to save.

use std::sync::atomic::Ordering::Relaxed;

use clmux_kit::args::{EnqueueMigrateMemObjects, Flush};
use clmux_kit::{Call, Driver, In, Out, Queue};

use super::buffers::Buffers;
use super::entry::{Entry, Guard};
use crate::model::Tracked;
use crate::order::Stream;
use crate::schedule::Schedule;

/// A smaller one is copied in about the time that a command takes.
const LEAST_SIZE: u64 = 1 << 16;

/// That command, which is a migration of the whole to where it is already.
pub(crate) struct Migration {
    /// That of the queue which last used the buffer.
    pub(crate) stream: Stream,
    is_idle: bool,
}

impl Migration {
    /// For a buffer that is being released. `None` if it is needless, or might do harm.
    pub(crate) fn of(buffer: &Tracked, buffers: &Buffers, schedule: &Schedule) -> Option<Self> {
        let context = buffer.parent.as_ref()?.data.context()?;
        let is_copied = context.devices.iter().all(|it| it.quirks.copies_released_sub_buffers);
        if !is_copied || buffer.size? < LEAST_SIZE || context.uses_several_devices() {
            return None;
        }
        // A sub-buffer or an image may still be in use, on any queue.
        let Entry::Guarded { guard, has_dependents: false } =
            buffers.entry(buffer.handle.cast())?
        else {
            return None;
        };
        let storage = buffer.data.own.storage()?;
        if guard.is_migrated.load(Relaxed)
            || storage.mappings.lock().any_of(buffer.number).is_some()
        {
            return None;
        }
        let stamp = storage.history.lock().last()?.command.stamp;
        let (has_ended, is_idle) =
            schedule.ask(|order| (order.has_ended(stamp), order.is_idle(stamp.stream)));
        // Behind other work, the command would keep memory that the program knows to be free.
        (!has_ended || is_idle).then_some(Self { stream: stamp.stream, is_idle })
    }

    pub(crate) fn enqueue(self, driver: Driver, queue: Queue, guard: &Guard) {
        driver.call(EnqueueMigrateMemObjects {
            command_queue: queue,
            num_mem_objects: 1,
            mem_objects: (&[*guard.whole][..]).into(),
            flags: 0,
            num_events_in_wait_list: 0,
            event_wait_list: In::NULL,
            event: Out::NULL,
        });
        // The program has no reason to flush an idle queue.
        if self.is_idle {
            driver.call(Flush { command_queue: queue });
        }
    }
}

/// Comes before each of the program's commands.
pub(crate) fn note_command(call: &Call, buffers: &Buffers) {
    let Some(args) = call.get::<EnqueueMigrateMemObjects<'_>>() else { return };
    for buffer in args.mem_objects.to_vec().unwrap_or_default() {
        if let Some(guard) = buffers.guard(buffer) {
            guard.is_migrated.store(true, Relaxed);
        }
    }
}
