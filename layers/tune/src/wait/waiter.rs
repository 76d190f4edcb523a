//! The calls that wait.

use std::cell::Cell;
use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use clmux_kit::args::{Args, EnqueueMarkerWithWaitList, Flush, WaitForEvents};
use clmux_kit::cl::*;
use clmux_kit::{Call, Context, Driver, Event, Facts, Function, Out, Outcome, Param, Platform};
use clmux_kit::{Queue, Setup, now};

use super::pace::{Clock, Outlook, Pace};
use super::pinned::Pinned;
use super::spinners::Spinners;
use crate::origin::State;

/// After this long, the context's other queues are flushed. A program that waits across queues is
/// meant to do that, but some drivers' own waits do it too, and so some programs do not.
const PATIENCE: u64 = 50_000_000;

thread_local! {
    static OUTLOOK: Cell<Outlook> = const { Cell::new(Outlook::NEW) };
    static PACE: Cell<Pace> = const { Cell::new(Pace::NEW) };
}

struct System;

impl Clock for System {
    fn now(&self) -> u64 {
        now()
    }

    fn sleep(&self, length: u64) {
        std::thread::sleep(Duration::from_nanos(length));
    }
}

pub(crate) struct Waiter {
    driver: Driver,
    spinners: Spinners,
    state: &'static State,
    pinned: Pinned,
    /// How many user events have not been given their status.
    open_user_events: AtomicIsize,
}

impl Waiter {
    pub(crate) fn new(setup: &mut Setup, state: &'static State) -> Self {
        use Function::*;
        setup.intercept([clFinish, clWaitForEvents]);
        setup.intercept(Function::all().filter(|function| function.can_block()));
        setup.before([clEnqueueUnmapMemObject]);
        setup.after([clCreateUserEvent, clSetUserEventStatus, clEnqueueMapBuffer]);
        let (spinners, pinned, open_user_events) = Default::default();
        Self { driver: setup.driver(), spinners, state, pinned, open_user_events }
    }

    pub(crate) fn before(&self, call: &Call) {
        if let Args::EnqueueUnmapMemObject(args) = call.args() {
            self.pinned.unmapping(args.mapped_ptr);
        }
    }

    pub(crate) fn after(&self, call: &Call, outcome: &Outcome) {
        match call.args() {
            _ if outcome.failed() => {}
            Args::CreateUserEvent(_) => _ = self.open_user_events.fetch_add(1, Relaxed),
            Args::SetUserEventStatus(_) => _ = self.open_user_events.fetch_sub(1, Relaxed),
            _ => self.pinned.note_mapping(call, outcome),
        }
    }

    pub(crate) fn intercept(&self, call: &Call) -> Option<Outcome> {
        let wait = match call.function() {
            Function::clFinish => Self::finish,
            Function::clWaitForEvents => Self::wait_for_events,
            _ if call.is_blocking() => Self::transfer,
            _ => return None,
        };
        let start = now();
        let outcome = if OUTLOOK.get().may_be_long() { wait(self, call) } else { None };
        let outcome = outcome.unwrap_or_else(|| call.forward());
        OUTLOOK.set(OUTLOOK.get().after(now().saturating_sub(start)));
        Some(outcome)
    }

    // Each of these three gives `None` if the program's own call is still to be made.

    fn finish(&self, call: &Call) -> Option<Outcome> {
        let queue = call.first::<Queue>()?;
        let platform = self.suspect_of(queue)?;
        if !self.spinners.includes(self.driver, platform) {
            return self.measured(call, platform);
        }
        self.sleep_behind(queue, &[]);
        None
    }

    fn wait_for_events(&self, call: &Call) -> Option<Outcome> {
        let events = call.get::<WaitForEvents<'_>>()?.event_list.to_vec()?;
        // The driver refuses any other list at once.
        let context_of = |&event| self.driver.info::<Context>(event, CL_EVENT_CONTEXT).ok();
        let context = context_of(events.first()?)?;
        if !events[1..].iter().all(|event| context_of(event) == Some(context)) {
            return None;
        }
        let devices = self.driver.info_list(context, CL_CONTEXT_DEVICES).ok()?;
        let platform = Spinners::suspect(self.driver, &devices)?;
        if !self.spinners.includes(self.driver, platform) {
            return self.measured(call, platform);
        }
        self.flush_queues_of(&events);
        self.sleep_until(&events);
        None
    }

    fn transfer(&self, call: &Call) -> Option<Outcome> {
        // A call that the driver refuses would have returned, and the program may then be the one
        // to release the work before it.
        let queue = call.first::<Queue>().filter(|_| self.open_user_events.load(Relaxed) <= 0)?;
        if !self.spinners.includes(self.driver, self.suspect_of(queue)?) {
            return None;
        }
        let wait_list = call.wait_list()?;
        let properties: u64 = self.driver.info(queue, CL_QUEUE_PROPERTIES).ok()?;
        // Out of order, a marker with no list would wait for more than the transfer does.
        let is_in_order = properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
        if (is_in_order || !wait_list.is_empty()) && !self.sleep_behind(queue, &wait_list) {
            return None;
        }
        self.pinned.serves(call).then(|| self.sleep_through(call, queue))
    }

    fn suspect_of(&self, queue: Queue) -> Option<Platform> {
        Spinners::suspect(self.driver, &[self.driver.info(queue, CL_QUEUE_DEVICE).ok()?])
    }

    /// Measuring takes a system call, which a run of short waits is spared.
    fn measured(&self, call: &Call, platform: Platform) -> Option<Outcome> {
        let measure = || self.spinners.measure(self.driver, platform, || call.forward());
        OUTLOOK.get().was_long.then(measure)
    }

    /// Sleeps until a command with this wait list could start, and says whether all went well.
    fn sleep_behind(&self, command_queue: Queue, wait_list: &[Event]) -> bool {
        let marker = self.driver.enqueue(EnqueueMarkerWithWaitList {
            command_queue,
            num_events_in_wait_list: wait_list.len() as u32,
            event_wait_list: wait_list.into(),
            event: Out::NULL,
        });
        marker.is_ok_and(|marker| {
            self.flush_queues_of(wait_list);
            !self.driver.call(Flush { command_queue }).failed() && self.sleep_until(&[*marker])
        })
    }

    /// Makes the transfer without blocking, and sleeps until it is done.
    fn sleep_through(&self, call: &Call, command_queue: Queue) -> Outcome {
        call.forward_without_blocking(|event| {
            if !self.driver.call(Flush { command_queue }).failed() {
                self.sleep_until(&[event]);
            }
        })
    }

    fn flush_queues_of(&self, events: &[Event]) {
        let queue_of = |&event| self.driver.info::<Queue>(event, CL_EVENT_COMMAND_QUEUE).ok();
        let queues: Vec<_> = events.iter().filter_map(queue_of).collect();
        if !queues.is_empty() {
            self.flush_where(|queue| queues.contains(&queue.handle.cast()));
        }
    }

    fn flush_context_of(&self, event: Event) {
        let Ok(context) = self.driver.info::<Context>(event, CL_EVENT_CONTEXT) else { return };
        self.flush_where(|queue| queue.argument(Param::context) == Some(context.address() as u64));
    }

    /// Only the queues that the program holds are safe to flush.
    fn flush_where(&self, is_wanted: impl Fn(&Facts) -> bool) {
        for queue in self.state.objects.retain_all::<Queue>(self.driver, |queue| is_wanted(queue)) {
            self.driver.call(Flush { command_queue: *queue });
        }
    }

    /// Sleeps until all are complete or one has failed, and says whether none has.
    fn sleep_until(&self, mut events: &[Event]) -> bool {
        let (mut pace, mut is_patient) = (PACE.get(), true);
        pace.wait(&System, |waited| {
            while let [first, rest @ ..] = events {
                match self.driver.event_status(*first) {
                    Ok(CL_COMPLETE) => events = rest,
                    Ok(CL_RUNNING) => return false,
                    Ok(1..) => {
                        if waited > PATIENCE && std::mem::take(&mut is_patient) {
                            self.flush_context_of(*first);
                        }
                        return false;
                    }
                    _ => break,
                }
            }
            true
        });
        PACE.set(pace);
        events.is_empty()
    }
}
