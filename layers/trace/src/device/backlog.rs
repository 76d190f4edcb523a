//! The commands that have not been seen to end, and which of them may be polled.
//!
//! A driver may hold an event's lock during the program's callback, as rusticl does. To poll could
//! then be to hang: on the callback's own thread, and on any that the callback waits for.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Included};
use std::sync::Arc;

use clmux_kit::{Event, Queue};
use rustc_hash::FxHashMap;

use super::command::Command;

/// With no more commands than this, each wait of the program's polls them all.
const FEW: usize = 64;
/// Beyond that, each call pays for this many polls, so the work stays linear in the calls.
const POLLS_PER_CALL: usize = 2;

/// A command's queue and its number.
pub(super) type Key = (Queue, u64);

#[derive(Default)]
pub(super) struct Backlog {
    commands: BTreeMap<Key, Arc<Command>>,
    by_event: FxHashMap<Event, Key>,
    /// For each event, how many of the program's callbacks have yet to return.
    callbacks: FxHashMap<Event, usize>,
    credit: usize,
    last_number: u64,
}

impl Backlog {
    pub(super) fn push(&mut self, command: Command) -> u64 {
        self.last_number += 1;
        let key = (command.queue, self.last_number);
        self.by_event.insert(*command.event, key);
        self.commands.insert(key, Arc::new(command));
        self.last_number
    }

    /// It gives the command to one thread only. Its event is released with the last copy.
    pub(super) fn remove(&mut self, key: Key) -> Option<Arc<Command>> {
        self.commands.remove(&key).inspect(|command| _ = self.by_event.remove(&command.event))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.commands.is_empty()
    }

    pub(super) fn of_event(&self, event: Event) -> Option<(Key, Arc<Command>)> {
        let key = *self.by_event.get(&event)?;
        Some((key, self.commands.get(&key)?.clone()))
    }

    /// The queue's next command, and whether it may be polled.
    pub(super) fn after(&self, (queue, number): Key) -> Option<(Key, Arc<Command>, bool)> {
        let (&key, command) =
            self.commands.range((Excluded((queue, number)), Included((queue, u64::MAX)))).next()?;
        Some((key, command.clone(), !self.callbacks.contains_key(&command.event)))
    }

    /// The next queue that has commands.
    pub(super) fn queue_after(&self, queue: Queue) -> Option<Queue> {
        self.commands.range((queue, u64::MAX)..).next().map(|(key, _)| key.0)
    }

    pub(super) fn count_callback(&mut self, event: Event, change: isize) {
        match self.callbacks.remove(&event).unwrap_or(0).saturating_add_signed(change) {
            0 => {}
            count => _ = self.callbacks.insert(event, count),
        }
    }

    /// Says whether this call is to poll every queue.
    pub(super) fn is_sweep_due(&mut self, is_wait: bool) -> bool {
        self.credit += POLLS_PER_CALL;
        let length = self.commands.len();
        let is_due = self.credit >= length.max(FEW) || is_wait && length <= FEW;
        if is_due {
            self.credit = 0;
        }
        is_due && length > 0
    }
}
