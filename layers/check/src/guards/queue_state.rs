//! The launches on one queue whose guard zones are still to be read.

use std::sync::{Arc, Weak};

use clmux_kit::{Mem, Queue};
use rustc_hash::FxHashMap;

use super::launch::Writer;
use super::memory::Guard;
use crate::model::Tracked;
use crate::order::Command;

#[derive(Default)]
pub(super) struct QueueState {
    /// How many calls have begun to enqueue on the queue, and how many of them have not returned.
    pub(super) entered: u64,
    pub(super) under_way: u32,
    /// The queue, if it is in order and the program holds it.
    pub(super) in_order: Option<Queue>,
    pub(super) put_off: Option<Watched>,
    pub(super) skipped: Option<Skipped>,
}

impl QueueState {
    /// `entered`, if no call is under way but the `own` ones of this thread.
    pub(super) fn alone_at(&self, own: u32) -> Option<u64> {
        (self.under_way == own).then_some(self.entered)
    }
}

pub(super) struct Watched {
    pub(super) launch: Writer,
    pub(super) guards: Vec<Arc<Guard>>,
}

/// The launches that got no readings.
pub(super) struct Skipped {
    pub(super) queue: Tracked,
    pub(super) last: Arc<Command>,
    /// `QueueState::entered` after the last, if no other call was under way then.
    pub(super) alone_at: Option<u64>,
    /// Weak, so that a buffer which the program releases is freed when it would have been.
    pub(super) guards: FxHashMap<Mem, Weak<Guard>>,
}
