//! Reading the guard zones after launches, without making the program wait for anything else.
//!
//! The readings go on the launch's own queue, directly behind it. A launch that has no event can be
//! waited for only through its queue, so its readings are put off until that queue is next used,
//! and a row of like launches shares them. While many readings are in flight, further launches get
//! none: the next reading of each buffer stands for them, and one is made before the program can
//! learn that they have ended, or releases the buffer.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use clmux_check_rules::Note;
use clmux_kit::args::EnqueueMarkerWithWaitList;
use clmux_kit::{Call, Driver, Event, In, Out, Outcome, Param, Retained};
use clmux_state::is_in_order;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::backlog::{Backlog, Check};
use super::filling::Filler;
use super::launch::{Suspects, Writer};
use super::memory::copies::{self, Migration};
use super::memory::{Buffers, Guard, MOST_GUARDED};
use super::queue_state::{QueueState, Skipped, Watched};
use super::reading::Reading;
use super::slots::Need;
use super::zones::{Latest, Pair};
use crate::model::Tracked;
use crate::order::{Clock, Command, Stream};
use crate::report::{Caller, Reporter};
use crate::schedule::{Schedule, stream_of};
use crate::spec::Plan;

pub(crate) struct Inspector {
    driver: Driver,
    reporter: &'static Reporter,
    schedule: &'static Schedule,
    backlog: Backlog,
    /// Nothing that calls the driver when it is dropped may be dropped under this lock.
    queues: Mutex<FxHashMap<Stream, QueueState>>,
    /// How many commands have been enqueued that may damage zones and get no readings.
    unchecked: AtomicU64,
}

/// When a launch gets its readings.
#[derive(Clone, Copy, PartialEq)]
enum Timing {
    AtOnce,
    PutOff,
    Skipped,
}

/// A command on its way to the driver.
pub(crate) struct Submission {
    queue: Tracked,
    /// `QueueState::entered` after it, if no other call was under way then.
    alone_at: Option<u64>,
    watched: Option<Watched>,
    timing: Timing,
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
        let backlog = Backlog::new(driver, reporter, schedule);
        Self { driver, reporter, schedule, backlog, queues: Mutex::default(), unchecked: 0.into() }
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
        copies::note_command(call, buffers);
        let guard_of = |buffer: &Tracked| buffers.guard(buffer.handle.cast());
        let mut watched = planned
            .and_then(|(plan, command)| Writer::of(plan, command, guard_of, || Caller::of(call)))
            .filter(|_| self.has_one_device(queue))
            .map(|(launch, guards)| Watched { launch, guards });
        let in_order = is_in_order(queue);
        let can_be_put_off = in_order && call.number(Param::event) == Some(0);
        let may_join = |old: &Watched| {
            let new = watched.as_ref().filter(|_| can_be_put_off);
            new.is_some_and(|new| new.launch.is_like(&old.launch))
                && old.guards.iter().all(|it| it.zones.is_sound(self.unchecked()))
        };
        let mut queues = self.queues.lock();
        let state = queues.entry(stream_of(queue)).or_default();
        (state.entered, state.under_way) = (state.entered + 1, state.under_way + 1);
        state.in_order = (in_order && queue.references() > 0).then_some(queue.handle.cast());
        let (alone_at, put_off) = (state.alone_at(1), state.put_off.take_if(|old| !may_join(old)));
        let (joins, has_skipped) = (state.put_off.is_some(), state.skipped.is_some());
        drop(queues);
        if let Some(old) = put_off {
            self.read_zones(queue, old, None, alone_at);
        }
        if has_skipped && watched.is_none() {
            // A command of unknown effect must not be taken for one of those launches.
            let is_urgent = call.is_blocking() || planned.is_none();
            self.read_skipped(stream_of(queue), if is_urgent { Need::Wait } else { Need::Glance });
        }

        let timing = if watched.is_some()
            && !joins
            && !self.backlog.has_room(stream_of(queue), Need::Launch)
        {
            Timing::Skipped
        } else if can_be_put_off {
            Timing::PutOff
        } else {
            Timing::AtOnce
        };
        let mut waits = Vec::new();
        if let Some(Watched { launch, guards }) = &watched {
            let (driver, schedule, unchecked) = (self.driver, self.schedule, self.unchecked());
            let (launch, is_read) = (&launch.command, timing != Timing::Skipped);
            let filler = Filler { driver, schedule, queue, launch, is_read, unchecked };
            if !guards.iter().all(|guard| filler.prepare(guard, &mut waits)) {
                self.reporter.note(Note::FillRefused);
                self.note_unchecked();
                watched = None;
            }
        }
        if watched.is_some() && timing == Timing::AtOnce && !is_in_order(queue) {
            call.request_event();
        }
        Submission { queue: queue.clone(), alone_at, watched, timing, waits }
    }

    /// Comes after the driver has taken or refused that command.
    pub(crate) fn leave(&self, submission: Submission, outcome: &Outcome) {
        let Submission { queue, alone_at, watched, timing, .. } = submission;
        match watched.filter(|_| !outcome.failed()) {
            None => {}
            Some(new) if timing == Timing::PutOff => self.put_off(&queue, new),
            Some(new) if timing == Timing::Skipped => self.skip(&queue, new, alone_at),
            Some(new) => self.read_zones(&queue, new, outcome.event(), alone_at),
        }
        self.note_left(&queue);
    }

    /// For a command that had entered with no plan, and has not reached the driver.
    pub(crate) fn enter_again(
        &self,
        Submission { queue, .. }: Submission,
        call: &Call,
        buffers: &Buffers,
        planned: Option<(&Plan, &Arc<Command>)>,
    ) -> Submission {
        self.note_left(&queue);
        self.enter(call, &queue, buffers, planned)
    }

    fn note_left(&self, queue: &Tracked) {
        if let Some(state) = self.queues.lock().get_mut(&stream_of(queue)) {
            state.under_way = state.under_way.saturating_sub(1);
        }
    }

    /// Comes before a `clFinish`.
    pub(crate) fn catch_up(&self, queue: &Tracked) {
        self.read_put_off(queue);
        self.read_skipped(stream_of(queue), Need::Wait);
    }

    fn read_put_off(&self, queue: &Tracked) {
        let take = |state: &mut QueueState| Some((state.put_off.take()?, state.alone_at(0)));
        let put_off = self.queues.lock().get_mut(&stream_of(queue)).and_then(take);
        if let Some((old, alone_at)) = put_off {
            self.read_zones(queue, old, None, alone_at);
        }
    }

    /// Comes before the last release of a queue.
    pub(crate) fn close(&'static self, queue: &Tracked) {
        self.catch_up(queue);
        let state = self.queues.lock().remove(&stream_of(queue));
        drop(state);
        self.backlog.close(stream_of(queue));
    }

    /// The program has learnt that these commands have ended. It calls no driver.
    pub(crate) fn note_ended(&self, clock: &Clock) {
        self.backlog.note_ended(clock);
    }

    pub(crate) fn note_context_destructor(&'static self) {
        self.backlog.note_context_destructor();
    }

    /// Comes after each call.
    pub(crate) fn settle(&self, has_waited: bool) {
        self.backlog.settle(has_waited);
    }

    fn has_one_device(&self, queue: &Tracked) -> bool {
        let context = queue.parent.as_ref().and_then(|context| context.data.context());
        let has_one = context.is_some_and(|context| !context.uses_several_devices());
        if !has_one {
            self.reporter.note(Note::SeveralDevices);
        }
        has_one
    }

    fn put_off(&self, queue: &Tracked, mut new: Watched) {
        let mut queues = self.queues.lock();
        let Some(state) = queues.get_mut(&stream_of(queue)) else { return drop(queues) };
        let joined = state.put_off.take_if(|old| old.launch.is_like(&new.launch));
        new.launch.count += joined.as_ref().map_or(0, |old| old.launch.count);
        let other = state.put_off.replace(new);
        drop(queues);
        // Another thread has got in between.
        if let Some(other) = other {
            self.read_zones(queue, other, None, None);
        }
    }

    fn read_zones(
        &self,
        queue: &Tracked,
        Watched { launch, guards }: Watched,
        event: Option<Event>,
        alone_at: Option<u64>,
    ) {
        let command = launch.command.clone();
        let is_prompt = || !is_in_order(queue) || self.is_still_at(queue, alone_at);
        let mut check = self.enqueue_readings(queue, &guards, command, event.as_ref(), is_prompt);
        for (index, (guard, entry)) in guards.iter().zip(&mut check.readings).enumerate() {
            let earlier = guard.unread.lock().take();
            if let Some((_, suspects)) = entry
                && earlier.is_some()
            {
                *suspects = Some(Suspects::with(earlier, launch.on_target(index)));
            }
        }
        self.backlog.add(Check { launch: Some(launch), ..check });
    }

    fn enqueue_readings(
        &self,
        queue: &Tracked,
        guards: &[Arc<Guard>],
        command: Arc<Command>,
        follows: Option<&Event>,
        is_prompt: impl FnOnce() -> bool,
    ) -> Check {
        let slots = &self.backlog.slots;
        let read = |guard: &Arc<Guard>| {
            let Some(slot) = slots.take(queue) else {
                self.reporter.note(Note::TooManyReadings);
                return None;
            };
            let reading = Reading::enqueue(slot, queue, guard, follows.copied());
            Some((reading.map_err(|slot| slots.give_back(slot)).ok()?, None))
        };
        let readings = Vec::from_iter(guards.iter().map(read));
        let is_prompt = is_prompt();
        for (guard, entry) in guards.iter().zip(&readings) {
            guard.zones.change(|state| match entry {
                Some((Reading { pair, .. }, _)) => {
                    let (launch, pair) = (command.clone(), pair.clone());
                    state.latest = Some(Latest { launch, pair, is_prompt });
                }
                None => state.sound_at = None,
            });
        }
        Check { command, launch: None, readings, is_prompt }
    }

    /// Whether no call has begun to enqueue since the count was `alone_at`.
    fn is_still_at(&self, queue: &Tracked, alone_at: Option<u64>) -> bool {
        let entered = self.queues.lock().get(&stream_of(queue)).map(|state| state.entered);
        alone_at.is_some() && alone_at == entered
    }

    fn skip(&self, queue: &Tracked, Watched { launch, guards }: Watched, alone_at: Option<u64>) {
        for (index, guard) in guards.iter().enumerate() {
            let mut unread = guard.unread.lock();
            *unread = Some(Suspects::with(unread.take(), launch.on_target(index)));
        }
        if let Some(state) = self.queues.lock().get_mut(&stream_of(queue)) {
            let mut all = state.skipped.take().map_or_else(FxHashMap::default, |it| it.guards);
            if all.len() > 2 * MOST_GUARDED {
                all.retain(|_, guard| guard.strong_count() > 0);
            }
            all.extend(guards.iter().map(|guard| (*guard.whole, Arc::downgrade(guard))));
            let (queue, last) = (queue.clone(), launch.command);
            state.skipped = Some(Skipped { queue, last, alone_at, guards: all });
        }
    }

    /// Comes before the last release of a buffer.
    pub(crate) fn before_release(&self, buffers: &Buffers, buffer: &Tracked) {
        let Some(guard) = buffers.guard(buffer.handle.cast()) else { return };
        self.read_unread(&guard);
        // `close` takes this lock before the driver gets the queue's last release.
        let retain = |stream| self.driver.retain(self.queues.lock().get(&stream)?.in_order?).ok();
        if let Some(migration) = Migration::of(buffer, buffers, self.schedule)
            && let Some(queue) = retain(migration.stream)
        {
            migration.enqueue(self.driver, *queue, &guard);
        }
    }

    fn read_unread(&self, guard: &Guard) {
        let Some(stream) = guard.unread.lock().as_ref().map(|suspects| suspects.stream) else {
            return;
        };
        self.read_skipped(stream, Need::Glance);
        if guard.unread.lock().is_some() {
            self.reporter.note(Note::TooManyReadings);
        }
    }

    /// Reads the zones of the skipped launches on this queue, if there is room for such a need.
    pub(crate) fn read_skipped(&self, stream: Stream, need: Need) {
        if self.queues.lock().get(&stream).is_none_or(|state| state.skipped.is_none())
            || need == Need::Glance && !self.backlog.has_room(stream, need)
        {
            return;
        }
        let skipped = self.queues.lock().get_mut(&stream).and_then(|state| state.skipped.take());
        let Some(Skipped { queue, last, alone_at, guards }) = skipped else { return };
        // A launch that was put off lies before these readings too, and so is among the suspects.
        self.read_put_off(&queue);
        let marker = match is_in_order(&queue) {
            true => None,
            false => match self.marker(&queue) {
                None => return,
                marker => marker,
            },
        };
        // Another queue's launch, or its filling of the zones, may come after this reading.
        let is_ours = |guard: &Arc<Guard>| {
            let state = guard.zones.state();
            let is_filled = state.latest.is_some_and(|it| it.launch.stamp.stream == stream);
            guard.unread.lock().as_ref().is_some_and(|suspects| suspects.stream == stream)
                && (state.is_confirmed || is_filled)
        };
        let guards = Vec::from_iter(guards.values().filter_map(Weak::upgrade).filter(is_ours));
        let is_prompt = || is_in_order(&queue) && self.is_still_at(&queue, alone_at);
        let mut check = self.enqueue_readings(&queue, &guards, last, marker.as_deref(), is_prompt);
        for (guard, entry) in guards.iter().zip(&mut check.readings) {
            if let Some((_, suspects)) = entry {
                *suspects = guard.unread.lock().take();
            }
        }
        self.backlog.add(check);
    }

    /// An event that ends with all that is on `queue` now.
    fn marker(&self, queue: &Tracked) -> Option<Retained<Event>> {
        let made = self.driver.enqueue(EnqueueMarkerWithWaitList {
            command_queue: queue.handle.cast(),
            num_events_in_wait_list: 0,
            event_wait_list: In::NULL,
            event: Out::NULL,
        });
        made.ok()
    }
}
