//! The launches in their order, and the events by which a program may learn of their ends.

use std::collections::VecDeque;

use clmux_kit::{Event, Journal, Queue};

use super::row::{Likeness, Row};

/// Launches before the latest so many are only counted.
const MOST_KEPT: usize = 256;
/// A wait for an event before the latest so many ends no launch.
const MOST_EVENTS: usize = 1024;

/// What all launches of one kernel on one queue have in common.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub(super) name: u64,
    pub(super) source: u64,
    pub(super) is_from_binary: bool,
    pub(super) kernel_number: u64,
    pub(super) queue: Queue,
    pub(super) queue_number: u64,
    pub(super) is_in_order: bool,
}

impl Origin {
    #[inline]
    pub(super) fn likeness(&self, site: u64, [global, local]: [[usize; 3]; 2]) -> Likeness {
        let Self { name, source, is_from_binary, queue_number: queue, .. } = *self;
        let (global_size, local_size) = (global.map(|it| it as u64), local.map(|it| it as u64));
        Likeness { name, site, source, is_from_binary, queue, global_size, local_size }
    }
}

/// Both lists have the oldest first.
#[derive(Default)]
pub(super) struct Entries {
    launches: VecDeque<Entry>,
    /// Releases are not followed, so only the latest with an address counts.
    events: VecDeque<(Event, Place)>,
    free: Vec<Row>,
    last_serial: u64,
}

struct Entry {
    serial: u64,
    queue: Queue,
    is_in_order: bool,
    row: Row,
}

/// Where an event's command stands among the launches.
#[derive(Clone, Copy)]
enum Place {
    At(u64),
    After(u64, Queue),
}

impl Entries {
    /// Gives the launch's serial number.
    #[inline]
    pub(super) fn push(&mut self, journal: &Journal, origin: &Origin, likeness: &Likeness) -> u64 {
        let row = self.free_row().unwrap_or_else(|| Row::new(journal));
        self.last_serial += 1;
        let (serial, Origin { queue, is_in_order, .. }) = (self.last_serial, *origin);
        row.fill(serial, origin.kernel_number, likeness);
        self.launches.push_back(Entry { serial, queue, is_in_order, row });
        serial
    }

    /// When there are too many, it is that of the oldest launch.
    #[inline]
    fn free_row(&mut self) -> Option<Row> {
        if self.launches.len() < MOST_KEPT {
            return self.free.pop();
        }
        let oldest = self.launches.pop_front()?;
        if let Some(next) = self.launches.iter().find(|entry| entry.queue == oldest.queue) {
            next.row.stand_for(oldest.row);
        }
        Some(oldest.row)
    }

    pub(super) fn latest(&self) -> Option<u64> {
        self.launches.back().map(|entry| entry.serial)
    }

    #[inline]
    pub(super) fn note_launch_event(&mut self, event: Event, serial: u64) {
        self.place_event(event, Place::At(serial));
    }

    /// For an event of another command, or with no queue for one of no command.
    pub(super) fn note_event(&mut self, event: Event, queue: Queue) {
        self.place_event(event, Place::After(self.last_serial, queue));
    }

    #[inline]
    fn place_event(&mut self, event: Event, place: Place) {
        if self.events.len() == MOST_EVENTS {
            self.events.pop_front();
        }
        self.events.push_back((event, place));
    }

    pub(super) fn end_queue(&mut self, queue: Queue, last: u64) {
        self.end(|entry| entry.queue == queue && entry.serial <= last);
    }

    pub(super) fn end_event(&mut self, event: Event) {
        match self.events.iter().rfind(|it| it.0 == event) {
            Some(&(_, Place::At(serial))) => self.end_launch(serial),
            Some(&(_, Place::After(last, queue))) => self.end_in_order(queue, last),
            None => {}
        }
    }

    /// Gives the launch's queue, if it was still there.
    pub(super) fn remove(&mut self, serial: u64) -> Option<Queue> {
        let index = self.launches.binary_search_by_key(&serial, |entry| entry.serial).ok()?;
        let entry = self.launches.remove(index)?;
        entry.row.clear();
        self.free.push(entry.row);
        Some(entry.queue)
    }

    /// The launch has run, and so have those before it on an in-order queue.
    pub(super) fn end_launch(&mut self, serial: u64) {
        if let Some(queue) = self.remove(serial) {
            self.end_in_order(queue, serial);
        }
    }

    fn end_in_order(&mut self, queue: Queue, last: u64) {
        if self.launches.front().is_some_and(|oldest| oldest.serial <= last) {
            self.end(|entry| entry.queue == queue && entry.is_in_order && entry.serial <= last);
        }
    }

    fn end(&mut self, has_ended: impl Fn(&Entry) -> bool) {
        self.launches.retain(|entry| {
            let has_ended = has_ended(entry);
            if has_ended {
                entry.row.clear();
                self.free.push(entry.row);
            }
            !has_ended
        });
        if self.launches.is_empty() {
            self.events.clear();
        }
    }
}
