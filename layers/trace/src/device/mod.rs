//! Timing commands on the device.
//!
//! The tracer holds an event for each command, and polls it during the program's own calls. It
//! never waits for one, and sets no callback: those come late, or after the program has ended.

mod callback;
mod command;
mod disguise;
mod placement;
mod twin;

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use clmux_dispatch::types::*;

pub(crate) use self::command::Command;
use self::command::Progress;
pub(crate) use self::disguise::disguised;
use self::placement::{Clock, Lanes};
use crate::api::Kind;
use crate::driver::Profile;
use crate::lock::Lock;
use crate::tracer::Tracer;

/// How many commands may gather behind an unfinished one before all of them are polled.
const FIRST_SWEEP: usize = 64;

/// What the program asked for when it made a queue.
#[derive(Clone, Default)]
struct Request {
    flags: cl_command_queue_properties,
    /// Its list of properties, with the final zero, if the driver was given another.
    list: Option<Vec<cl_queue_properties>>,
}

impl Request {
    fn has(&self, flag: cl_command_queue_properties) -> bool {
        self.flags & flag != 0
    }
}

/// A queue on which profiling is on.
#[derive(Default)]
struct Queue {
    request: Request,
    device: u64,
    device_name: String,
    /// Whether the device answers profiling queries unasked, as rusticl does, if that is known.
    is_lenient: Option<bool>,
    /// The name of its tracks, given at its first command.
    title: Option<String>,
    lanes: Lanes,
    /// The program has let go of it. Its events may live on, so it is kept until its address is
    /// used again.
    is_released: bool,
}

#[derive(Default)]
struct Backlog {
    commands: VecDeque<Command>,
    sweep_at: usize,
    /// The commands that were enqueued before this time are known to have finished.
    finished_before: u64,
}

#[derive(Default)]
struct State {
    queues: BTreeMap<u64, Queue>,
    /// By queue, for the queues that have unfinished commands.
    backlogs: BTreeMap<u64, Backlog>,
    /// By device.
    clocks: BTreeMap<u64, Clock>,
    callbacks: callback::Pending,
}

#[derive(Default)]
pub(crate) struct Device {
    state: Lock<State>,
    /// The commands that were watched, less those whose end was recorded.
    untimed: AtomicU64,
}

impl Device {
    /// A child keeps up the disguise of the queues, but leaves their commands to its parent.
    pub(crate) fn for_child(&self) -> Self {
        let inherit = |(&handle, queue): (&u64, &Queue)| {
            let (request, device_name) = (queue.request.clone(), queue.device_name.clone());
            (handle, Queue { request, device_name, title: None, lanes: Lanes::default(), ..*queue })
        };
        let queues = self.state.if_free(|state| state.queues.iter().map(inherit).collect());
        let state = State { queues: queues.unwrap_or_default(), ..State::default() };
        Self { state: Lock::new(state), ..Self::default() }
    }

    /// Whether commands on `queue`, which the program is about to use, can be timed.
    pub(crate) fn is_timed(&self, queue: u64) -> bool {
        self.state.with(|State { queues, .. }| {
            let Some(is_released) = queues.get(&queue).map(|queue| queue.is_released) else {
                return false;
            };
            // Then this is another queue at the same address, made by an extension function.
            if is_released {
                queues.remove(&queue);
            }
            !is_released
        })
    }

    /// Notes that a `clFinish` on `queue`, which began at `start`, has returned.
    pub(crate) fn note_finish(&self, queue: u64, start: u64) {
        self.state.with(|state| {
            if let Some(backlog) = state.backlogs.get_mut(&queue) {
                backlog.finished_before = start;
            }
        });
    }

    pub(crate) fn untimed(&self) -> u64 {
        self.untimed.load(Relaxed)
    }
}

impl State {
    /// With whether it is safe to poll.
    fn take_oldest(&mut self, queue: u64) -> Option<(Command, bool)> {
        let backlog = self.backlogs.get_mut(&queue)?;
        let command = backlog.commands.pop_front()?;
        let is_safe =
            !self.callbacks.has(command.event) || command.enqueued.end <= backlog.finished_before;
        Some((command, is_safe))
    }
}

impl Tracer {
    pub(crate) fn watch(&self, queue: u64, command: Command) {
        self.device.untimed.fetch_add(1, Relaxed);
        let name = self.name_of(Kind::Queue, queue);
        let is_sweep_due = self.device.state.with(|state| {
            if let (Some(Queue { title: title @ None, device_name, .. }), Some(name)) =
                (state.queues.get_mut(&queue), name)
            {
                *title = Some(format!("{name} on {device_name}"));
            }
            let backlog = state.backlogs.entry(queue).or_default();
            backlog.commands.push_back(command);
            backlog.commands.len() >= backlog.sweep_at.max(FIRST_SWEEP)
        });
        self.poll(queue, is_sweep_due);
    }

    /// Records every command that has finished, and lets go of its event.
    pub(crate) fn collect(&self) {
        self.poll_all(true);
    }

    /// As `collect`, but only from the head of each queue: it is for calls that are made in a loop.
    pub(crate) fn glance(&self) {
        self.poll_all(false);
    }

    fn poll_all(&self, sweep: bool) {
        let busy: Vec<_> = self.device.state.with(|state| state.backlogs.keys().copied().collect());
        busy.into_iter().for_each(|queue| self.poll(queue, sweep));
    }

    /// Stops at the first unfinished command, unless it is to `sweep` an out-of-order queue.
    fn poll(&self, queue: u64, sweep: bool) {
        if callback::is_running() {
            return;
        }
        let state = &self.device.state;
        let is_unordered =
            |queue: &Queue| queue.request.has(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        let go_on = sweep && state.with(|state| state.queues.get(&queue).is_none_or(is_unordered));
        let mut unfinished = Vec::new();
        while let Some((command, is_safe)) = state.with(|state| state.take_oldest(queue)) {
            match if is_safe { command.progress() } else { Progress::Unfinished } {
                Progress::Done(profile) => self.finished(queue, &command, Some(&profile)),
                Progress::Failed => self.finished(queue, &command, None),
                Progress::Unknown => {}
                Progress::Unfinished => {
                    unfinished.push(command);
                    if !go_on {
                        break;
                    }
                }
            }
        }
        state.with(|state| {
            let backlog = state.backlogs.entry(queue).or_default();
            unfinished.into_iter().rev().for_each(|command| backlog.commands.push_front(command));
            if backlog.commands.is_empty() {
                state.backlogs.remove(&queue);
            } else if sweep {
                backlog.sweep_at = 2 * backlog.commands.len();
            }
        });
    }

    /// Gives up on the commands of released queues, whose events would keep a context alive.
    fn abandon_released_queues(&self) {
        let abandoned: Vec<_> = self.device.state.with(|State { queues, backlogs, .. }| {
            backlogs
                .extract_if(.., |queue, _| queues.get(queue).is_none_or(|queue| queue.is_released))
                .collect()
        });
        // Dropping a command calls the driver, so it happens outside the lock.
        drop(abandoned);
    }

    fn finished(&self, queue: u64, command: &Command, profile: Option<&Profile>) {
        self.device.untimed.fetch_sub(1, Relaxed);
        if let Some(kernel) = &command.kernel {
            let time = profile.map(|profile| profile.run.end.saturating_sub(profile.run.start));
            self.summary.count_kernel(kernel, time);
        }
        let (Some(timeline), Some(profile)) = (&self.timeline, profile) else { return };
        let placed = self.device.state.with(|State { queues, clocks, .. }| {
            let queue = queues.get_mut(&queue)?;
            let mut time =
                clocks.entry(queue.device).or_default().on_host(profile, &command.enqueued);
            let is_in_order = !queue.request.has(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
            let (track, is_new) = queue.lanes.place(&mut time, is_in_order);
            Some((track, time, queue.title.clone().filter(|_| is_new)))
        });
        let Some((track, time, new_title)) = placed else { return };
        if let Some(title) = new_title {
            timeline.name_track(track, &title);
        }
        timeline.span(track, command.category(), command.name(), &time, &command.details());
    }
}
