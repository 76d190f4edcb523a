//! Polling the commands, and recording those that have ended.

use std::iter;
use std::sync::Arc;

use clmux_kit::cl::CL_EVENT_COMMAND_QUEUE;
use clmux_kit::{Driver, Event, Poller, Queue, supervisor};
use parking_lot::Mutex;

use super::backlog::{Backlog, Key};
use super::command::{Command, End, Profile};
use super::queues::Queues;
use crate::records::{Records, Tallies};
use crate::timeline::{Arrow, Detail, Span, Timeline};

/// No lock here is held while the driver runs, or while a command is dropped.
pub(crate) struct Timer {
    pub(super) driver: Driver,
    pub(super) records: &'static Records,
    pub(super) tallies: Tallies,
    /// Whether transfers are told apart by their lines.
    pub(super) takes_sites: bool,
    pub(super) timeline: Option<&'static Timeline>,
    pub(super) queues: Mutex<Queues>,
    pub(super) backlog: Mutex<Backlog>,
    pub(super) poller: Poller,
}

impl Timer {
    /// A child leaves its parent's commands to the parent.
    pub(crate) fn new(
        driver: Driver,
        records: &'static Records,
        timeline: Option<&'static Timeline>,
        parent: Option<&Self>,
    ) -> Self {
        // In a child, a lock that was held at the fork stays so for ever.
        let queues = parent.and_then(|parent| Some(parent.queues.try_lock()?.for_child()));
        let queues = Mutex::new(queues.unwrap_or_default());
        Self {
            driver,
            records,
            tallies: Tallies::new(records.journal),
            takes_sites: records.totals.wants_summary.get() != 0,
            timeline,
            queues,
            backlog: Mutex::default(),
            poller: Poller::default(),
        }
    }

    /// For when the program sets a destructor callback, or lets go of a queue that is still busy.
    pub(super) fn start_poller(&'static self) {
        self.poller.start("clmux trace", || !self.backlog.lock().is_empty(), || self.sweep());
    }

    /// Lets go of every finished command's event, before a call whose result depends on that.
    pub(super) fn settle(&self) {
        self.sweep();
        self.poller.await_round();
    }

    /// Polls one queue from its oldest command to its first unfinished one.
    pub(super) fn poll_queue(&self, queue: Queue) {
        self.poll_ended(queue, 0, false);
    }

    /// The same after a `clFinish` that began at `start`, which outlasts the callbacks too.
    pub(super) fn poll_finished(&self, queue: Queue, start: u64) {
        self.poll_ended(queue, start, true);
    }

    /// The same after the end of a command whose call began at `start`.
    pub(super) fn poll_up_to(&self, queue: Queue, start: u64) {
        let is_in_order = self.queues.lock().is_in_order(queue);
        self.poll_ended(queue, if is_in_order { start } else { 0 }, false);
    }

    /// The commands that were enqueued by the time `by` are known to have ended.
    fn poll_ended(&self, queue: Queue, by: u64, are_callbacks_over: bool) {
        for (key, command, is_safe) in self.commands_of(queue) {
            let has_ended = command.enqueued.end <= by;
            let is_gone =
                (is_safe || has_ended && are_callbacks_over) && self.poll(key, &command, has_ended);
            if !is_gone && !has_ended {
                break;
            }
        }
    }

    /// Polls every command that may have ended.
    pub(super) fn sweep(&self) {
        let next = |&queue: &Queue| self.backlog.lock().queue_after(queue);
        for queue in iter::successors(next(&Queue::NULL), next) {
            let is_in_order = self.queues.lock().is_in_order(queue);
            for (key, command, is_safe) in self.commands_of(queue) {
                if is_safe && !self.poll(key, &command, false) && is_in_order {
                    break;
                }
            }
        }
    }

    /// The oldest first, each looked up only when its turn comes, with whether it may be polled.
    fn commands_of(&self, queue: Queue) -> impl Iterator<Item = (Key, Arc<Command>, bool)> {
        let mut last = (queue, 0);
        iter::from_fn(move || self.backlog.lock().after(last).inspect(|next| last = next.0))
    }

    /// Sweeps if enough calls have been made since the last time to pay for that.
    pub(super) fn sweep_if_due(&self, is_wait: bool) {
        if self.backlog.lock().is_sweep_due(is_wait) {
            self.sweep();
        }
    }

    /// For an event that the program has just seen to end.
    pub(super) fn poll_event(&self, event: Event) {
        let Some((key, command)) = self.backlog.lock().of_event(event) else {
            return self.poll_queue_of(event);
        };
        self.poll_up_to(key.0, command.enqueued.start);
        self.poll(key, &command, true);
    }

    /// The event may be that of a launch which was not timed, behind others that were.
    fn poll_queue_of(&self, event: Event) {
        if self.backlog.lock().is_empty() {
            return;
        }
        if let Ok(queue) = self.driver.info(event, CL_EVENT_COMMAND_QUEUE) {
            self.poll_queue(queue);
        }
    }

    /// Says whether the command has ended.
    fn poll(&self, key: Key, command: &Command, has_ended: bool) -> bool {
        let Some(end) = command.end(self.driver, has_ended) else { return false };
        if self.backlog.lock().remove(key).is_some() {
            self.record(key.1, command, &end);
        }
        true
    }

    fn record(&self, number: u64, command: &Command, end: &End) {
        match end {
            End::Done(profile) => {
                if let Some(launch) = command.launch {
                    self.records.unfinished.end(launch);
                }
                let time = profile.run.end.saturating_sub(profile.run.start);
                command.tally.add_run(time, command.bytes.unwrap_or(0), command.is_sample);
                self.timeline.inspect(|timeline| self.draw(timeline, number, command, profile));
            }
            End::Failed => {
                command.tally.add_failure();
                supervisor::note_failure();
            }
            End::Unknown => return,
        }
        self.records.totals.untimed.subtract(1);
    }

    fn draw(&self, timeline: &Timeline, number: u64, command: &Command, profile: &Profile) {
        let mut queues = self.queues.lock();
        let is_in_order = queues.is_in_order(command.queue);
        let Queues { timed, clocks, .. } = &mut *queues;
        let Some(queue) = timed.get_mut(&command.queue) else { return };
        let mut time = clocks
            .entry(queue.known.device.device)
            .or_default()
            .on_host(profile, &command.enqueued);
        let (track, is_new) = queue.tracks.place(&mut time, is_in_order);
        let new_title = is_new.then(|| queue.title.clone());
        drop(queues);

        new_title.inspect(|title| timeline.name_track(track, title));
        let details = [
            ("call", Detail::Text(command.function.name())),
            ("bytes", Detail::Number(command.bytes.unwrap_or(0))),
        ];
        let details = &details[..1 + usize::from(command.bytes.is_some())];
        let (category, name, arrow) =
            (command.tally.category.name(), &*command.tally.name, Some(Arrow::To(number)));
        timeline.span(&Span { track, category, name, time, details, arrow });
    }
}
