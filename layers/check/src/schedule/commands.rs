//! Following the program's commands and its waits.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use clmux_check_rules::Rule;
use clmux_kit::args::SVMFree;
use clmux_kit::cl::*;
use clmux_kit::{Call, Facts, Function, Kind, Outcome, Param, has_unseen_functions};
use clmux_state::KernelId;
use parking_lot::Mutex;

use super::dependencies::{self, stream_of};
use super::flushes::{self, Waiter};
use super::frees::{self, HeldFrees};
use super::memory_state::{
    may_fill, note_mapping, read_before_written, subject, used_while_mapped,
};
use super::races;
use crate::model::{Accessor, Tracked};
use crate::order::{
    Access, Clock, Command, Handovers, HostMemory, Order, Race, Stream, Undecided, Upload,
};
use crate::report::{Caller, Reporter};
use crate::spec::{HostUse, Plan, RuleContext, Touch};

pub(crate) struct Schedule {
    reporter: &'static Reporter,
    /// One lock, so that no thread goes on before another has finished with what both have learnt.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    order: Order,
    undecided: Undecided<Accessor>,
    host: HostMemory<Caller>,
    handovers: Handovers<Waiter>,
    frees: HeldFrees,
}

impl Schedule {
    pub(crate) fn new(reporter: &'static Reporter) -> Self {
        Self { reporter, state: Mutex::default() }
    }

    pub(crate) fn ask<R>(&self, question: impl FnOnce(&Order) -> R) -> R {
        question(&self.state.lock().order)
    }

    /// What a new user event stands for.
    pub(crate) fn user_event(&self) -> Option<Arc<Command>> {
        self.state.lock().order.user_event()
    }

    /// Takes note of an object that has been made or released.
    pub(crate) fn follow(&self, call: &Call, object: &Tracked) {
        let is_new = object.function == call.function() && object.references() == 1;
        match (object.kind, object.references()) {
            (Kind::Queue, 0) => self.state.lock().order.retire(stream_of(object)),
            (Kind::Queue, _) if is_new && object.data.queue().is_some() => {
                self.state.lock().order.open(stream_of(object))
            }
            (Kind::Event, 0) if object.function == Function::clCreateUserEvent => {
                if let Some(command) = object.data.own.command() {
                    self.state.lock().order.retire(command.stamp.stream);
                }
            }
            (Kind::Mem | Kind::Svm, _) if is_new => {
                if let Some(bytes) = host_memory_of(object) {
                    self.change(|state| state.host.share(bytes));
                }
            }
            _ => {}
        }
    }

    /// Gives a command its place, just before the driver gets it. With no plan it may do
    /// anything, and so may a kernel that can talk to the host.
    pub(crate) fn enqueue(
        &self,
        cx: &RuleContext<'_>,
        queue: Option<&Tracked>,
        plan: Option<&Plan>,
    ) -> Option<Arc<Command>> {
        let plan = plan.filter(|plan| !plan.reaches_host);
        let waits = dependencies::of(cx, queue, plan.is_none());
        let shares_all =
            queue.and_then(|it| it.data.queue()).is_some_and(|it| it.device.shares_all_memory());
        self.change(|State { order, host, .. }| {
            let command = queue.and_then(|queue| order.enqueue(stream_of(queue), &waits));
            match (plan, &command) {
                (Some(plan), Some(command)) => match plan.host {
                    Some(HostUse::Writes(address, bytes)) => {
                        host.expect_change(
                            order,
                            command.stamp,
                            bytes.moved(address.address() as u64).span(),
                        );
                    }
                    Some(HostUse::Unmaps(ref mapping)) => {
                        host.expect_change(order, command.stamp, mapping.host.clone())
                    }
                    None if shares_all && plan.launch.is_some() => {
                        host.expect_any_change(order, command.stamp)
                    }
                    _ => {}
                },
                _ => {
                    cx.model.unknown_commands.fetch_add(1, Relaxed);
                    order.excuse_all();
                    host.compare_past(order);
                }
            }
            command
        })
    }

    /// Comes last before any call goes to the driver. `command` is the call's own.
    pub(crate) fn before(&self, cx: &RuleContext<'_>, command: Option<&Command>, is_wrong: bool) {
        if is_wrong {
            return;
        }
        if let Some(args) = cx.call.get::<SVMFree>() {
            if let Some(finding) = self.ask(|order| frees::freed_in_use(cx, args, order)) {
                self.reporter.report(Caller::of(cx.call), &finding);
            }
        } else if flushes::concerns(cx, command) {
            let findings = self.change(|State { order, handovers, .. }| {
                flushes::follow(cx, command, order, handovers)
            });
            for (caller, finding) in &findings {
                self.reporter.report(*caller, finding);
            }
        }
    }

    /// Looks at the state of the memory that a command uses, and notes what it writes.
    pub(crate) fn check_use(
        &self,
        cx: &RuleContext<'_>,
        plan: &Plan,
        command: &Arc<Command>,
        is_wrong: bool,
    ) {
        let is_held = |command: &Command| self.ask(|order| order.is_held(command));
        let comes_after = |free: &Command| {
            self.ask(|order| !order.is_past(free) && order.precedes(free, command))
        };
        for touch in &plan.touches {
            let found = frees::used_after_free(touch, || subject(plan, touch), comes_after)
                .or_else(|| {
                    used_while_mapped(plan, touch, is_held)
                        .or_else(|| read_before_written(cx, plan, touch))
                        .filter(|_| !is_held(command))
                });
            if let Some(mut finding) = found
                && !is_wrong
            {
                if let Some(launch) = &plan.launch {
                    finding.about(&launch.kernel);
                }
                self.reporter.report(Caller::of(cx.call), &finding);
            }
            if let Some(storage) = touch.memory.data.own.storage()
                && may_fill(plan, touch)
            {
                storage.note_written(touch.region.span());
            }
            if matches!(plan.host, Some(HostUse::Frees)) {
                self.change(|State { order, frees, .. }| frees.add(order, command, &touch.memory));
            }
        }
    }

    /// The driver has taken the command.
    pub(crate) fn accepted(
        &self,
        call: &Call,
        outcome: &Outcome,
        plan: &Plan,
        command: &Arc<Command>,
    ) {
        if plan.touches.is_empty() {
            return;
        }
        let (caller, Stream::Queue(queue)) = (Caller::of(call), command.stamp.stream) else {
            return;
        };
        let kernel = plan.launch.as_ref().and_then(|launch| KernelId::of(&launch.kernel));
        let signature =
            plan.launch.as_ref().and_then(|launch| Some(&launch.kernel.data.kernel()?.signature));
        let races = self.change(|State { order, undecided, host, .. }| {
            match plan.host {
                Some(HostUse::Reads(address, region))
                    if !call.is_blocking()
                        && !has_unseen_functions()
                        && self.reporter.wants(Rule::HostMemoryChanged) =>
                {
                    host.watch(
                        order,
                        caller.site,
                        Upload { command: command.clone(), address, region, about: caller },
                    );
                }
                Some(HostUse::Maps { flags }) => {
                    let span = note_mapping(&plan.touches[0], outcome, flags, command, caller);
                    if let Some(span) = span {
                        host.expect_change(order, command.stamp, span);
                    }
                }
                Some(HostUse::Unmaps(ref mapping)) => {
                    if let Some(storage) = plan.touches[0].memory.data.own.storage() {
                        storage.mappings.lock().remove(mapping);
                    }
                }
                _ => {}
            }
            let race_of = |touch: &Touch| {
                let about = Accessor {
                    caller,
                    kernel: kernel.clone(),
                    queue,
                    argument: signature.cloned().zip(touch.argument),
                    memory: (touch.memory.kind.prefix(), touch.memory.number),
                };
                let access = Access {
                    command: command.clone(),
                    region: touch.region,
                    effect: touch.effect,
                    about,
                };
                let race = touch.memory.data.own.storage()?.history.lock().add(order, access)?;
                undecided.add(order, race)
            };
            Vec::from_iter(plan.touches.iter().filter_map(race_of))
        });
        // A launch is one mistake, however many of its arguments show it.
        if let Some(race) = races.iter().max_by_key(|race| races::is_certain(race)) {
            self.report_race(race);
        }
    }

    /// The host has learnt that these commands have ended. With `None` it is not known which.
    pub(crate) fn note_ended(&self, clock: Option<&Clock>) {
        self.change(|State { order, host, frees, .. }| {
            match clock {
                Some(clock) => order.note_ended(clock),
                None => order.excuse_all(),
            }
            host.compare_past(order);
            frees.review(order);
        });
    }

    pub(crate) fn set_user_event(&self, event: &Command) {
        let races = self.change(|State { order, undecided, frees, .. }| {
            order.note_ended(&event.clock);
            frees.review(order);
            undecided.decided(order)
        });
        for race in &races {
            self.report_race(race);
        }
    }

    fn change<R>(&self, work: impl FnOnce(&mut State) -> R) -> R {
        let mut state = self.state.lock();
        let result = work(&mut state);
        for change in state.host.take_changed() {
            self.reporter.report(change.upload.about, &races::of_host(&change));
        }
        result
    }

    fn report_race(&self, race: &Race<Accessor>) {
        self.reporter.report(race.later.about.caller, &races::finding(race));
    }
}

/// The host memory in which an object lies, if it does.
fn host_memory_of(object: &Facts) -> Option<Range<u64>> {
    let start = if object.kind == Kind::Svm {
        object.handle.address() as u64
    } else if object.argument(Param::flags)? & CL_MEM_USE_HOST_PTR != 0 {
        object.argument(Param::host_ptr)?
    } else {
        return None;
    };
    // An image's pitches may spread it much further than its size.
    let size = object.argument(Param::size).unwrap_or(u64::MAX);
    Some(start..start.saturating_add(size))
}
