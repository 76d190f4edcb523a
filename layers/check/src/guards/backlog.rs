//! The readings of guard zones that are in flight, and looking at them once they have arrived.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clmux_kit::{Driver, Poller};
use parking_lot::Mutex;

use super::launch::{Suspects, Writer};
use super::reading::Reading;
use super::slots::{Need, Slots};
use crate::order::{Clock, Command, Stamp, Stream};
use crate::report::Reporter;
use crate::schedule::Schedule;

/// The readings that follow one launch.
pub(super) struct Check {
    pub(super) command: Arc<Command>,
    /// `None` if each reading has its suspects.
    pub(super) launch: Option<Writer>,
    /// One for each of the launch's targets, unless that could not be made.
    pub(super) readings: Vec<Option<(Reading, Option<Suspects>)>>,
    /// No other command can lie between the launch and the readings.
    pub(super) is_prompt: bool,
}

pub(super) struct Backlog {
    driver: Driver,
    reporter: &'static Reporter,
    schedule: &'static Schedule,
    pub(super) slots: Slots,
    /// Nothing that calls the driver when it is dropped may be dropped under this lock.
    state: Mutex<State>,
    /// Whether `State::due` or `State::closed` has any.
    has_work: AtomicBool,
    /// Whether the program can see when a context is destroyed, which our events would put off.
    is_end_awaited: AtomicBool,
    poller: Poller,
}

#[derive(Default)]
struct State {
    /// By their launches, which the program does not yet know to have ended.
    enqueued: BTreeMap<Stamp, Check>,
    /// Those whose launches it knows to have ended.
    due: Vec<Check>,
    /// The released queues that have any in `enqueued`. No wait may ever cover those.
    closed: BTreeSet<Stream>,
    /// The queue that `poll_in_turn` last chose.
    turn: Option<Stream>,
}

fn all_of(stream: Stream) -> Range<Stamp> {
    Stamp { stream, index: 0 }..Stamp { stream, index: u64::MAX }
}

impl Backlog {
    pub(super) fn new(
        driver: Driver,
        reporter: &'static Reporter,
        schedule: &'static Schedule,
    ) -> Self {
        let (state, has_work, is_end_awaited, poller) = Default::default();
        let slots = Slots::new(driver);
        Self { driver, reporter, schedule, slots, state, has_work, is_end_awaited, poller }
    }

    pub(super) fn add(&self, check: Check) {
        // This keeps memory bounded in a program that never waits.
        self.poll(check.command.stamp.stream);
        self.state.lock().enqueued.insert(check.command.stamp, check);
    }

    /// Whether this queue can have more readings.
    pub(super) fn has_room(&self, stream: Stream, need: Need) -> bool {
        if !self.slots.are_scarce(need) {
            return true;
        }
        self.poll(stream);
        self.poll_in_turn();
        !self.slots.are_scarce(need)
            || self.state.lock().enqueued.range(all_of(stream)).next().is_none()
    }

    /// The program has learnt that these commands have ended. It calls no driver.
    pub(super) fn note_ended(&self, clock: &Clock) {
        let State { enqueued, due, .. } = &mut *self.state.lock();
        for stamps in clock.stamps() {
            due.extend(enqueued.extract_if(stamps, |_, _| true).map(|(_, check)| check));
        }
        if !due.is_empty() {
            self.has_work.store(true, Relaxed);
        }
    }

    /// The program is releasing this queue.
    pub(super) fn close(&'static self, stream: Stream) {
        self.slots.close(stream);
        self.state.lock().closed.insert(stream);
        self.poll(stream);
        self.has_work.store(true, Relaxed);
        self.poll_if_awaited();
    }

    pub(super) fn note_context_destructor(&'static self) {
        self.is_end_awaited.store(true, Relaxed);
        self.poll_if_awaited();
    }

    /// Looks at the readings that have arrived. If the program has just waited, this also waits for
    /// those that directly follow a launch which has ended.
    pub(super) fn settle(&self, has_waited: bool) {
        if !self.has_work.load(Relaxed) {
            return;
        }
        let mut due = std::mem::take(&mut self.state.lock().due);
        // The first launch that shows a damage gets the blame.
        due.sort_by_key(|check| check.command.serial);
        let mut pending = Vec::new();
        for check in due {
            let is_worth_asking = has_waited || pending.is_empty();
            if is_worth_asking && self.has_arrived(&check, has_waited) {
                self.judge(check);
            } else {
                pending.push(check);
            }
        }
        let mut state = self.state.lock();
        state.due.append(&mut pending);
        let has_closed = !state.closed.is_empty();
        self.has_work.store(has_closed || !state.due.is_empty(), Relaxed);
        drop(state);
        if has_closed {
            self.poll_in_turn();
        }
    }

    fn poll_if_awaited(&'static self) {
        let has_any = || {
            let state = self.state.lock();
            !state.closed.is_empty() || !state.due.is_empty()
        };
        if !self.is_end_awaited.load(Relaxed) || !has_any() {
            return;
        }
        let round = || {
            self.settle(false);
            let closed = self.state.lock().closed.clone();
            for stream in closed {
                self.poll(stream);
            }
        };
        self.poller.start("clmux check", has_any, round);
        self.poller.wake();
    }

    /// Polls one queue, and another the next time, so that a call takes no longer for many queues.
    fn poll_in_turn(&self) {
        let mut state = self.state.lock();
        let later = state.turn.and_then(|last| state.enqueued.range(all_of(last).end..).next());
        let next = later.or(state.enqueued.first_key_value()).map(|(stamp, _)| stamp.stream);
        state.turn = next;
        let stream = next.or(state.closed.first().copied());
        drop(state);
        if let Some(stream) = stream {
            self.poll(stream);
        }
    }

    /// Looks at a queue's readings, from the oldest to the first that has not arrived.
    fn poll(&self, stream: Stream) {
        loop {
            let mut state = self.state.lock();
            let oldest = state.enqueued.extract_if(all_of(stream), |_, _| true).next();
            let Some((stamp, check)) = oldest else {
                state.closed.remove(&stream);
                return;
            };
            let is_closed = state.closed.contains(&stream);
            drop(state);
            if !self.has_arrived(&check, false) {
                let mut state = self.state.lock();
                state.enqueued.insert(stamp, check);
                // Another thread may have found the queue empty meanwhile.
                state.closed.extend(is_closed.then_some(stream));
                return;
            }
            self.judge(check);
        }
    }

    fn has_arrived(&self, check: &Check, may_wait: bool) -> bool {
        let command = &check.command;
        let has_ended =
            || self.schedule.ask(|order| order.has_ended(command.stamp) && !order.is_held(command));
        check.readings.iter().flatten().all(|(reading, _)| {
            !reading.is_pending(self.driver)
                || may_wait && check.is_prompt && has_ended() && reading.wait(self.driver)
        })
    }

    fn judge(&self, check: Check) {
        let mut own = vec![[None; 2]; check.readings.len()];
        for (index, entry) in check.readings.into_iter().enumerate() {
            let Some((reading, suspects)) = entry else { continue };
            let damage = reading.damage(self.driver);
            self.slots.give_back(reading.slot);
            match suspects {
                None => own[index] = damage,
                Some(suspects) => {
                    if let Some((caller, finding)) = suspects.finding(damage) {
                        self.reporter.report(caller, &finding);
                    }
                }
            }
        }
        if let Some(launch) = check.launch
            && let Some(finding) = launch.finding(&own)
        {
            self.reporter.report(launch.caller, &finding);
        }
    }
}
