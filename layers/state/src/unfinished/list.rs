//! Entering launches, and taking out those whose end the program learns of.
//!
//! It holds no event and calls no driver, so it errs towards keeping a launch that has ended.

use std::collections::VecDeque;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use clmux_kit::Function::{self, *};
use clmux_kit::args::{EnqueueNDRangeKernel, GetEventInfo};
use clmux_kit::cl::*;
use clmux_kit::{Call, Journal, Kernel, Kind, Outcome, Queue};
use parking_lot::Mutex;

use super::row::{Likeness, Row};
use super::suspects::Suspects;
use crate::known::{Tracked, is_in_order};
use crate::launch::{fingerprint_of, is_from_binary};
use crate::table::State;

/// Launches before the latest so many are only counted.
const MOST_KEPT: usize = 256;

/// No header names it.
const NVIDIAS_FAULT: cl_int = -9999;

const LAUNCHES: [Function; 2] = [clEnqueueNDRangeKernel, clEnqueueTask];
/// The calls, besides blocking commands, by which a program learns that a command has ended.
const WAITS: [Function; 3] = [clFinish, clWaitForEvents, clGetEventInfo];

/// The launches of a process that have not been seen to end.
///
/// A tool passes it each `after`, and the `before` of [`Self::functions`]. It uses [`Call::mark`].
pub struct Unfinished {
    journal: &'static Journal,
    list: Mutex<List>,
    /// The number of the latest event of a command.
    last_event: AtomicU64,
}

#[derive(Default)]
struct List {
    /// The oldest first.
    entries: VecDeque<Entry>,
    free: Vec<Row>,
    last_serial: u64,
}

struct Entry {
    serial: u64,
    queue: u64,
    /// The number of its own event, or else of the next that is made.
    event: u64,
    has_event: bool,
    row: Row,
}

/// One launch of the list.
#[derive(Clone, Copy, PartialEq)]
pub struct Ticket(u64);

/// The note that a wait leaves: the last launch before it began.
struct Awaited(u64);

impl Unfinished {
    pub fn new(journal: &'static Journal) -> Self {
        Self { journal, list: Mutex::default(), last_event: 0.into() }
    }

    pub fn functions() -> impl Iterator<Item = Function> {
        Function::all().filter(|function| function.can_block()).chain(LAUNCHES).chain(WAITS)
    }

    /// It comes before the driver's turn, since a kernel may kill the process at once.
    #[inline]
    pub fn before<T: 'static>(&self, call: &Call, state: &State<T>) {
        if LAUNCHES.contains(&call.function()) {
            self.read_launch(call, state);
        } else if WAITS.contains(&call.function()) || call.is_blocking() {
            self.begin_wait(call);
        }
    }

    fn read_launch<T: 'static>(&self, call: &Call, state: &State<T>) -> Option<()> {
        let (queue, kernel) =
            (state.get(call.first::<Queue>()?)?, state.get(call.first::<Kernel>()?)?);
        let (mut global, mut local) = ([1, 0, 0], [0; 3]);
        if let Some(args) = call.get::<EnqueueNDRangeKernel<'_>>() {
            let dimensions = ..args.work_dim as usize;
            args.global_work_size.copy(0, global.get_mut(dimensions)?)?;
            if !args.local_work_size.is_null() {
                args.local_work_size.copy(0, &mut local[dimensions])?;
            }
        }
        self.enter(call, &queue, &kernel, [&global, &local]);
        Some(())
    }

    /// In place of [`Self::before`], for a launch whose global and local sizes the tool has read.
    pub fn enter<T>(
        &self,
        call: &Call,
        queue: &Tracked<T>,
        kernel: &Tracked<T>,
        sizes: [&[usize]; 2],
    ) {
        let padded =
            |sizes: &[usize]| std::array::from_fn(|at| sizes.get(at).map_or(0, |&it| it as u64));
        let likeness = Likeness {
            name: self.journal.store_shared(kernel.label.as_deref().unwrap_or_default().as_bytes()),
            site: self.journal.store_site(call.site()),
            source: fingerprint_of(kernel).unwrap_or(0),
            is_from_binary: is_from_binary(kernel),
            queue: queue.number,
            global_size: padded(sizes[0]),
            local_size: padded(sizes[1]),
        };
        call.keep_site_in(self.journal);
        let mut list = self.list.lock();
        let row = list.free_row().unwrap_or_else(|| Row::new(self.journal));
        list.last_serial += 1;
        let (serial, event) = (list.last_serial, self.last_event.load(Relaxed) + 1);
        row.fill(serial, kernel.number, &likeness);
        call.set_mark(serial);
        let queue = queue.number;
        list.entries.push_back(Entry { serial, queue, event, has_event: false, row });
    }

    fn begin_wait(&self, call: &Call) {
        match call.get::<GetEventInfo<'_>>() {
            Some(args) if args.param_name != CL_EVENT_COMMAND_EXECUTION_STATUS => return,
            Some(_) => {}
            // This is where a hang is interrupted, and a fault ends the process.
            None => call.keep_site_in(self.journal),
        }
        let last = self.list.lock().entries.back().map(|entry| entry.serial);
        if let Some(last) = last {
            call.leave_note(Awaited(last));
        }
    }

    /// `changed` is what [`State::after`] gave.
    #[inline]
    pub fn after<T: 'static>(
        &self,
        call: &Call,
        outcome: &Outcome,
        state: &State<T>,
        changed: &[Tracked<T>],
    ) {
        let function = call.function();
        let event = changed.first().filter(|it| it.kind == Kind::Event && function.is_command());
        if let Some(event) = event {
            self.last_event.store(event.number, Relaxed);
        }
        if LAUNCHES.contains(&function) {
            if outcome.failed() || event.is_some() {
                self.amend(call, event.map(|event| event.number));
            }
        } else if (WAITS.contains(&function) || function.can_block())
            && let Some(Awaited(last)) = call.take_note()
            && !outcome.failed()
        {
            self.end_wait(call, state, last);
        }
    }

    /// For a launch that has got this event, or else has been refused.
    fn amend(&self, call: &Call, event: Option<u64>) {
        let mut list = self.list.lock();
        let Some(index) = list.place_of(call) else { return };
        match event {
            Some(event) => {
                (list.entries[index].event, list.entries[index].has_event) = (event, true)
            }
            None => list.remove(index),
        }
    }

    fn end_wait<T: 'static>(&self, call: &Call, state: &State<T>, last: u64) {
        if let Some(args) = call.get::<GetEventInfo<'_>>()
            && args.param_value.take(size_of::<cl_int>()).value() != Some(CL_COMPLETE)
        {
            return;
        }
        if let Some(queue) = call.first::<Queue>().and_then(|queue| state.get(queue))
            && (call.function() == clFinish || is_in_order(&queue))
        {
            self.list.lock().end(|entry| entry.queue == queue.number && entry.serial <= last);
        }
        if self.list.lock().entries.is_empty() {
            return;
        }
        for (_, kind, handle) in call.handles() {
            if kind == Kind::Event
                && let Some(event) = state.of_kind(kind, handle)
                && let Some(queue) = event.parent.as_ref().filter(|it| it.kind == Kind::Queue)
            {
                let ends_earlier = is_in_order(queue);
                let has_ended = |entry: &Entry| match ends_earlier {
                    true => entry.event <= event.number,
                    false => entry.has_event && entry.event == event.number,
                };
                self.list.lock().end(|entry| entry.queue == queue.number && has_ended(entry));
            }
        }
    }

    /// That of the launch which `call` has made.
    pub fn ticket_of(call: &Call) -> Option<Ticket> {
        call.mark().map(Ticket)
    }

    /// The tool itself has seen this launch end.
    pub fn end(&self, ticket: Ticket) {
        let mut list = self.list.lock();
        if let Ok(index) = list.entries.binary_search_by_key(&ticket.0, |entry| entry.serial) {
            list.remove(index);
        }
    }

    pub fn suspects(&self) -> Suspects {
        let _unchanging = self.list.lock();
        Suspects::in_journal(self.journal)
    }

    /// The same, if a fault of theirs could be why this call has failed.
    pub fn suspects_for<T: 'static>(
        &self,
        call: &Call,
        outcome: &Outcome,
        state: &State<T>,
    ) -> Option<Suspects> {
        if !matches!(
            outcome.status,
            CL_OUT_OF_RESOURCES
                | CL_INVALID_COMMAND_QUEUE
                | CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
                | NVIDIAS_FAULT
        ) {
            return None;
        }
        let is_usable =
            |queue: Tracked<T>| !queue.data.queue().is_some_and(|it| it.has(CL_QUEUE_ON_DEVICE));
        let reaches_device = match call.function() {
            clWaitForEvents => true,
            function if function.is_command() || matches!(function, clFinish | clFlush) => {
                call.first::<Queue>().and_then(|queue| state.get(queue)).is_some_and(is_usable)
            }
            _ => false,
        };
        reaches_device.then(|| self.suspects()).filter(|suspects| !suspects.is_empty())
    }
}

impl List {
    /// That of the launch which `call` is making.
    fn place_of(&self, call: &Call) -> Option<usize> {
        let serial = call.mark()?;
        self.entries.iter().rposition(|entry| entry.serial == serial)
    }

    /// When there are too many, it is that of the oldest launch.
    #[inline]
    fn free_row(&mut self) -> Option<Row> {
        if self.entries.len() < MOST_KEPT {
            return self.free.pop();
        }
        let oldest = self.entries.pop_front()?;
        if let Some(next) = self.entries.iter().find(|entry| entry.queue == oldest.queue) {
            next.row.stand_for(oldest.row);
        }
        Some(oldest.row)
    }

    fn remove(&mut self, index: usize) {
        if let Some(entry) = self.entries.remove(index) {
            entry.row.clear();
            self.free.push(entry.row);
        }
    }

    fn end(&mut self, has_ended: impl Fn(&Entry) -> bool) {
        self.entries.retain(|entry| {
            let has_ended = has_ended(entry);
            if has_ended {
                entry.row.clear();
                self.free.push(entry.row);
            }
            !has_ended
        });
    }
}
