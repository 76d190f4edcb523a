//! Entering launches, and taking out those whose end the program learns of.
//!
//! It holds no event and calls no driver, so it errs towards keeping a launch that has ended.

use clmux_kit::Function::{self, *};
use clmux_kit::args::GetEventInfo;
use clmux_kit::cl::*;
use clmux_kit::{Call, Event, Gives, Journal, Kernel, Kind, Outcome, Queue};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::entries::{Entries, Origin};
use super::row::Likeness;
use super::suspects::Suspects;
use crate::known::{Tracked, is_in_order};
use crate::launch::{fingerprint_of, is_from_binary};
use crate::table::State;

/// No header names it.
const NVIDIAS_FAULT: cl_int = -9999;

const LAUNCHES: [Function; 2] = [clEnqueueNDRangeKernel, clEnqueueTask];
/// The calls, besides blocking commands, by which a program learns that a command has ended.
const WAITS: [Function; 3] = [clFinish, clWaitForEvents, clGetEventInfo];

/// The launches of a process that have not been seen to end.
///
/// A tool passes it the `before` of [`Self::functions`], and each `after`, which must include that
/// of each call that gives an event. The tool need not follow events. It uses [`Call::mark`].
pub struct Unfinished {
    journal: &'static Journal,
    list: Mutex<List>,
}

#[derive(Default)]
struct List {
    entries: Entries,
    /// It spares a launch its lookups, and is emptied when a kernel or a queue comes or goes.
    origins: FxHashMap<(Queue, Kernel), Origin>,
}

/// One launch of the list.
#[derive(Clone, Copy, PartialEq)]
pub struct Ticket(u64);

/// The note that a wait leaves: the last launch before it began.
struct Awaited(u64);

impl Unfinished {
    pub fn new(journal: &'static Journal) -> Self {
        Self { journal, list: Mutex::default() }
    }

    pub fn functions() -> impl Iterator<Item = Function> {
        Function::all().filter(|function| function.can_block()).chain(LAUNCHES).chain(WAITS)
    }

    /// It comes before the driver's turn, since a kernel may kill the process at once. For a launch,
    /// it gives what it has entered.
    #[inline]
    pub fn before<T: 'static>(&self, call: &Call, state: &State<T>) -> Option<Likeness> {
        if LAUNCHES.contains(&call.function()) {
            return self.read_launch(call, state);
        }
        if WAITS.contains(&call.function()) || call.is_blocking() {
            self.begin_wait(call);
        }
        None
    }

    #[inline]
    fn read_launch<T: 'static>(&self, call: &Call, state: &State<T>) -> Option<Likeness> {
        // Where the function is known, the compiler finds the handles' places.
        let (queue, kernel, sizes) = match call.function() {
            clEnqueueNDRangeKernel => (call.first()?, call.first()?, call.work_sizes()?),
            _ => (call.first()?, call.first()?, [[1, 0, 0], [0; 3]]),
        };
        let site = call.keep_site_in(self.journal);
        let mut list = self.list.lock();
        let origin = match list.origins.get(&(queue, kernel)) {
            Some(&origin) => origin,
            None => {
                // The last copy of an object must not be dropped under the lock.
                drop(list);
                let origin = self.origin_of(&state.get(queue)?, &state.get(kernel)?);
                list = self.list.lock();
                list.origins.insert((queue, kernel), origin);
                origin
            }
        };
        let likeness = origin.likeness(site, sizes);
        call.set_mark(list.entries.push(self.journal, &origin, &likeness));
        Some(likeness)
    }

    /// In place of [`Self::before`], for a launch whose global and local sizes the tool has read.
    pub fn enter<T>(
        &self,
        call: &Call,
        queue: &Tracked<T>,
        kernel: &Tracked<T>,
        sizes: [&[usize]; 2],
    ) {
        let padded = |sizes: &[usize]| std::array::from_fn(|at| *sizes.get(at).unwrap_or(&0));
        let origin = self.origin_of(queue, kernel);
        let likeness = origin.likeness(call.keep_site_in(self.journal), sizes.map(padded));
        call.set_mark(self.list.lock().entries.push(self.journal, &origin, &likeness));
    }

    fn origin_of<T>(&self, queue: &Tracked<T>, kernel: &Tracked<T>) -> Origin {
        Origin {
            name: self.journal.store_shared(kernel.label.as_deref().unwrap_or_default().as_bytes()),
            source: fingerprint_of(kernel).unwrap_or(0),
            is_from_binary: is_from_binary(kernel),
            kernel_number: kernel.number,
            queue: queue.handle.cast(),
            queue_number: queue.number,
            is_in_order: is_in_order(queue),
        }
    }

    fn begin_wait(&self, call: &Call) {
        match call.get::<GetEventInfo<'_>>() {
            Some(args) if args.param_name != CL_EVENT_COMMAND_EXECUTION_STATUS => return,
            Some(_) => {}
            // This is where a hang is interrupted, and a fault ends the process.
            None => _ = call.keep_site_in(self.journal),
        }
        let last = self.list.lock().entries.latest();
        if let Some(last) = last {
            call.leave_note(Awaited(last));
        }
    }

    /// `changed` is what [`State::after`] gave.
    pub fn after<T: 'static>(
        &self,
        call: &Call,
        outcome: &Outcome,
        state: &State<T>,
        changed: &[Tracked<T>],
    ) {
        if let Some(ticket) = Self::ticket_of(call) {
            return self.after_launch(ticket, outcome);
        }
        let function = call.function();
        if changed.first().is_some_and(|it| matches!(it.kind, Kind::Kernel | Kind::Queue))
            || function == clSetCommandQueueProperty
        {
            self.list.lock().origins.clear();
        }
        if (WAITS.contains(&function) || function.can_block())
            && let Some(Awaited(last)) = call.take_note()
            && !outcome.failed()
        {
            self.end_wait(call, state, last);
        }
        if let Some(event) = outcome.event() {
            self.list.lock().entries.note_event(event, call.first().unwrap_or(Queue::NULL));
        } else if function.gives() == Gives::Object(Kind::Event) {
            // It may have the address of a command's.
            self.list.lock().entries.note_event(outcome.handle().cast(), Queue::NULL);
        }
    }

    /// In place of [`Self::after`], for a call that has a ticket.
    #[inline]
    pub fn after_launch(&self, Ticket(serial): Ticket, outcome: &Outcome) {
        if outcome.failed() {
            self.list.lock().entries.remove(serial);
        } else if let Some(event) = outcome.event() {
            self.list.lock().entries.note_launch_event(event, serial);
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
            self.list.lock().entries.end_queue(queue.handle.cast(), last);
        }
        if self.list.lock().entries.latest().is_none() {
            return;
        }
        for (_, kind, handle) in call.handles() {
            if kind == Kind::Event {
                self.list.lock().entries.end_event(handle.cast::<Event>());
            }
        }
    }

    /// That of the launch which `call` has made.
    pub fn ticket_of(call: &Call) -> Option<Ticket> {
        call.mark().map(Ticket)
    }

    /// The tool itself has seen this launch end.
    pub fn end(&self, ticket: Ticket) {
        self.list.lock().entries.end_launch(ticket.0);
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
