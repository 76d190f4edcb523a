//! Reading the guard zones after launches, without making the program wait for anything else.
//!
//! The readings go on the launch's own queue, directly behind it. A launch that has no event can be
//! waited for only through its queue, so its readings are put off until that queue is next used,
//! and a row of like launches shares them.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use clmux_kit::cl::*;
use clmux_kit::{Call, Driver, Event, Outcome};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::buffers::Buffers;
use super::entry::Guard;
use super::launch::Launch;
use super::placement::SEVERAL_DEVICES;
use super::reading::{Reading, Slot};
use super::zones::{Latest, Pair};
use crate::model::{Tracked, is_in_order};
use crate::order::{Clock, Command, Stamp, Stream};
use crate::report::{Caller, Reporter};
use crate::schedule::{Schedule, stream_of};
use crate::spec::Plan;

pub(crate) struct Inspector {
    driver: Driver,
    reporter: &'static Reporter,
    schedule: &'static Schedule,
    /// Nothing that calls the driver when it is dropped may be dropped under this lock.
    state: Mutex<State>,
    /// Whether `State::due` has any.
    has_due: AtomicBool,
    /// How many commands have been enqueued that may damage zones and get no readings.
    unchecked: AtomicU64,
}

#[derive(Default)]
struct State {
    queues: FxHashMap<Stream, QueueState>,
    /// By their launches, which the program does not yet know to have ended.
    enqueued: BTreeMap<Stamp, Check>,
    /// Those that no wait of the program's is going to cover.
    due: VecDeque<Check>,
}

#[derive(Default)]
struct QueueState {
    /// How many calls have begun to enqueue on the queue, and how many of them have not returned.
    entered: u64,
    under_way: u32,
    put_off: Option<Watched>,
    free: Vec<Slot>,
}

impl QueueState {
    /// `entered`, if no call is under way but the `own` ones of this thread.
    fn alone_at(&self, own: u32) -> Option<u64> {
        (self.under_way == own).then_some(self.entered)
    }
}

struct Watched {
    launch: Launch,
    guards: Vec<Arc<Guard>>,
}

struct Check {
    launch: Launch,
    /// One for each of its guards, unless the driver refused that.
    readings: Vec<Option<Reading>>,
    /// No other thread's command can lie between the launch and the readings.
    is_prompt: bool,
}

/// A command on its way to the driver.
pub(crate) struct Submission {
    queue: Tracked,
    /// `QueueState::entered` after it, if no other call was under way then.
    alone_at: Option<u64>,
    watched: Option<Watched>,
    can_be_put_off: bool,
    /// The layer's own commands that it has to wait for.
    waits: Vec<Arc<Pair>>,
}

impl Submission {
    pub(crate) fn extra_waits(&self) -> Vec<Event> {
        self.waits.iter().flat_map(|pair| pair.events()).collect()
    }
}

impl Inspector {
    pub(crate) fn new(
        driver: Driver,
        reporter: &'static Reporter,
        schedule: &'static Schedule,
    ) -> Self {
        Self {
            driver,
            reporter,
            schedule,
            state: Mutex::default(),
            has_due: false.into(),
            unchecked: 0.into(),
        }
    }

    pub(crate) fn unchecked(&self) -> u64 {
        self.unchecked.load(Relaxed)
    }

    /// Kernels are about to run in a way that cannot be followed, so all zones will be filled anew.
    pub(crate) fn note_unchecked(&self) {
        self.unchecked.fetch_add(1, Relaxed);
    }

    /// Comes before any command on `queue`.
    pub(crate) fn enter(
        &self,
        call: &Call,
        queue: &Tracked,
        buffers: &Buffers,
        planned: Option<(&Plan, &Arc<Command>)>,
    ) -> Submission {
        let launch = planned
            .and_then(|(plan, command)| Launch::of(buffers, plan, command, || Caller::of(call)));
        let mut watched = launch
            .filter(|_| self.has_one_device(queue))
            .map(|(launch, guards)| Watched { launch, guards });
        let can_be_put_off = is_in_order(queue) && call.number("event") == Some(0);
        let may_join = |old: &Watched| {
            let new = watched.as_ref().filter(|_| can_be_put_off);
            new.is_some_and(|new| new.launch.is_like(&old.launch))
                && old.guards.iter().all(|it| it.zones.is_sound(self.unchecked()))
        };
        let (alone_at, put_off) = {
            let mut state = self.state.lock();
            let watch = state.queues.entry(stream_of(queue)).or_default();
            (watch.entered, watch.under_way) = (watch.entered + 1, watch.under_way + 1);
            (watch.alone_at(1), watch.put_off.take_if(|old| !may_join(old)))
        };
        put_off.into_iter().for_each(|old| self.read_zones(queue, old, None, alone_at));

        let mut waits = Vec::new();
        watched.take_if(|Watched { launch, guards }| {
            !guards.iter().all(|guard| self.prepare(queue, guard, &launch.command, &mut waits))
        });
        if watched.is_some() && !is_in_order(queue) {
            call.request_event();
        }
        Submission { queue: queue.clone(), alone_at, watched, can_be_put_off, waits }
    }

    /// Comes after the driver has taken or refused that command.
    pub(crate) fn leave(&self, submission: Submission, outcome: &Outcome) {
        let Submission { queue, alone_at, watched, can_be_put_off, .. } = submission;
        let mut watched = watched.filter(|_| !outcome.failed());
        if !can_be_put_off {
            watched
                .take()
                .into_iter()
                .for_each(|it| self.read_zones(&queue, it, outcome.event(), alone_at));
        }
        let mut state = self.state.lock();
        let Some(watch) = state.queues.get_mut(&stream_of(&queue)) else { return drop(state) };
        watch.under_way = watch.under_way.saturating_sub(1);
        let Some(mut new) = watched else { return };
        let is_joined = watch.put_off.as_ref().is_some_and(|old| old.launch.is_like(&new.launch));
        new.launch.count +=
            watch.put_off.as_ref().filter(|_| is_joined).map_or(0, |old| old.launch.count);
        let old = watch.put_off.replace(new);
        drop(state);
        // Another thread has got in between.
        old.filter(|_| !is_joined)
            .into_iter()
            .for_each(|old| self.read_zones(&queue, old, None, None));
    }

    /// Comes before a `clFinish`.
    pub(crate) fn catch_up(&self, queue: &Tracked) {
        let take = |watch: &mut QueueState| Some((watch.put_off.take()?, watch.alone_at(0)));
        let put_off = self.state.lock().queues.get_mut(&stream_of(queue)).and_then(take);
        put_off.into_iter().for_each(|(old, alone_at)| self.read_zones(queue, old, None, alone_at));
    }

    /// Comes before the last release of a queue.
    pub(crate) fn close(&self, queue: &Tracked) {
        self.catch_up(queue);
        let (stream, mut state) = (stream_of(queue), self.state.lock());
        let watch = state.queues.remove(&stream);
        self.make_due(&mut state, Stamp { stream, index: 0 }..Stamp { stream, index: u64::MAX });
        drop(state);
        drop(watch);
    }

    /// The program has learnt that these commands have ended. It calls no driver.
    pub(crate) fn note_ended(&self, clock: &Clock) {
        let mut state = self.state.lock();
        clock.stamps().for_each(|stamps| self.make_due(&mut state, stamps));
    }

    fn make_due(&self, state: &mut State, stamps: std::ops::Range<Stamp>) {
        state.due.extend(state.enqueued.extract_if(stamps, |_, _| true).map(|(_, check)| check));
        self.has_due.store(!state.due.is_empty(), Relaxed);
    }

    /// Looks at the readings that have arrived. If the program has just waited, this also waits for
    /// those that directly follow a launch which has ended.
    pub(crate) fn settle(&self, has_waited: bool) {
        if !self.has_due.swap(false, Relaxed) {
            return;
        }
        let mut due = std::mem::take(&mut self.state.lock().due);
        if has_waited {
            // The first launch that shows a damage gets the blame.
            due.make_contiguous().sort_by_key(|check| check.launch.command.serial);
            due = due.into_iter().filter_map(|check| self.look_at(check, true)).collect();
        }
        while let Some(check) = due.pop_front() {
            if let Some(check) = self.look_at(check, false) {
                due.push_front(check);
                break;
            }
        }
        let mut state = self.state.lock();
        due.append(&mut state.due);
        self.has_due.store(!due.is_empty(), Relaxed);
        state.due = due;
    }

    fn has_one_device(&self, queue: &Tracked) -> bool {
        let context = queue.parent.as_ref().and_then(|context| context.data.context());
        let has_one = context.is_some_and(|context| !context.uses_several_devices.load(Relaxed));
        if !has_one {
            self.reporter.remark(SEVERAL_DEVICES);
        }
        has_one
    }

    /// Sees to it that the zones hold their pattern when `launch` begins, and says whether they will.
    fn prepare(
        &self,
        queue: &Tracked,
        guard: &Guard,
        launch: &Arc<Command>,
        waits: &mut Vec<Arc<Pair>>,
    ) -> bool {
        let (state, unchecked) = (guard.zones.state(), self.unchecked());
        let follows_latest = state.latest.is_some_and(|latest| {
            if latest.launch.stamp.stream == launch.stamp.stream && is_in_order(queue) {
                return true;
            }
            let status = latest.pair.status(self.driver);
            // Or else the readings for an earlier launch might show what this one does.
            let must_wait = status > CL_COMPLETE
                && latest.is_prompt
                && self.schedule.ask(|order| order.can_follow(&latest.launch, launch));
            waits.extend(must_wait.then_some(latest.pair));
            must_wait || status == CL_COMPLETE
        });
        if state.sound_at == Some(unchecked) && (state.is_confirmed || follows_latest) {
            return true;
        }
        let Some(fill) =
            guard.zones.fill(self.driver, queue.handle.cast(), *guard.whole, launch, unchecked)
        else {
            self.reporter.remark(
                "the driver refuses to fill a guard zone, so some launches are not checked",
            );
            self.note_unchecked();
            return false;
        };
        waits.extend((!is_in_order(queue)).then_some(fill));
        true
    }

    fn read_zones(
        &self,
        queue: &Tracked,
        Watched { launch, guards }: Watched,
        event: Option<Event>,
        alone_at: Option<u64>,
    ) {
        let stream = stream_of(queue);
        let read = |guard: &Arc<Guard>| Reading::enqueue(self.slot(queue)?, queue, guard, event);
        let readings = Vec::from_iter(guards.iter().map(read));
        let is_prompt = !is_in_order(queue)
            || alone_at.is_some()
                && alone_at == self.state.lock().queues.get(&stream).map(|watch| watch.entered);
        for (guard, reading) in guards.iter().zip(&readings) {
            guard.zones.change(|state| match reading {
                Some(reading) => {
                    state.latest = Some(Latest {
                        launch: launch.command.clone(),
                        pair: reading.pair.clone(),
                        is_prompt,
                    })
                }
                None => state.sound_at = None,
            });
        }
        self.look_at_oldest(stream);
        self.state
            .lock()
            .enqueued
            .insert(launch.command.stamp, Check { launch, readings, is_prompt });
    }

    fn slot(&self, queue: &Tracked) -> Option<Slot> {
        if let Some(slot) = self.state.lock().queues.get_mut(&stream_of(queue))?.free.pop() {
            return Some(slot);
        }
        let mut slots = Slot::allocate(self.driver, queue)?;
        let first = slots.pop();
        self.state.lock().queues.get_mut(&stream_of(queue))?.free.append(&mut slots);
        first
    }

    /// This keeps memory bounded in a program that never waits.
    fn look_at_oldest(&self, stream: Stream) {
        let all = Stamp { stream, index: 0 }..Stamp { stream, index: u64::MAX };
        loop {
            let oldest = self.state.lock().enqueued.extract_if(all.clone(), |_, _| true).next();
            let Some((stamp, check)) = oldest else { return };
            if let Some(check) = self.look_at(check, false) {
                let mut state = self.state.lock();
                state.enqueued.insert(stamp, check);
                return;
            }
        }
    }

    /// Gives the check back if its readings have not arrived.
    fn look_at(&self, check: Check, may_wait: bool) -> Option<Check> {
        let command = &check.launch.command;
        let can_wait = || {
            may_wait
                && check.is_prompt
                && self
                    .schedule
                    .ask(|order| order.has_ended(command.stamp) && !order.is_held(command))
        };
        let has_arrived = |reading: &Reading| {
            !reading.is_pending(self.driver) || can_wait() && reading.wait(self.driver)
        };
        if !check.readings.iter().flatten().all(has_arrived) {
            return Some(check);
        }
        let damage = |reading: &Option<Reading>| reading.as_ref()?.damage(self.driver);
        let damage =
            Vec::from_iter(check.readings.iter().map(damage).map(Option::unwrap_or_default));
        check
            .launch
            .finding(&damage)
            .inspect(|finding| _ = self.reporter.report(check.launch.caller, finding));
        let mut slots =
            Vec::from_iter(check.readings.into_iter().flatten().map(|reading| reading.slot));
        self.state
            .lock()
            .queues
            .get_mut(&check.launch.command.stamp.stream)
            .into_iter()
            .for_each(|watch| watch.free.append(&mut slots));
        None
    }
}
