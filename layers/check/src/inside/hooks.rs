//! What the checks inside kernels do at each of the program's calls.

use std::sync::Arc;

use clmux_check_protocol::{Checks, Reason};
use clmux_check_rules::Rule;
use clmux_kit::{Call, Driver, Function, Kind, Outcome, Twin};
use clmux_state::Value;

use super::counts::Counts;
use super::findings::{self, Judge};
use super::kernels::{Kernels, Twins};
use super::launch::{Prepared, Request};
use super::logs::Logs;
use super::programs::Programs;
use crate::guards::{LAUNCHES, Need};
use crate::model::{Launch, Model, Tracked};
use crate::order::Command;
use crate::report::{Caller, Reporter};
use crate::schedule::Schedule;
use crate::spec::Plan;

const RULES: [Rule; 7] = [
    Rule::KernelOutOfBounds,
    Rule::KernelMisaligned,
    Rule::KernelRace,
    Rule::KernelBarrier,
    Rule::KernelUnsetVariable,
    Rule::KernelUnsetSum,
    Rule::KernelNanTest,
];

pub(crate) struct Inside {
    reporter: &'static Reporter,
    programs: Programs,
    kernels: Kernels,
    logs: Logs,
    counts: Counts,
}

impl Inside {
    /// `None` if all of its rules are off.
    pub(crate) fn new(
        driver: Driver,
        reporter: &'static Reporter,
        schedule: &'static Schedule,
    ) -> Option<Self> {
        let checks = Checks {
            bounds: reporter.wants(Rule::KernelOutOfBounds),
            alignment: reporter.wants(Rule::KernelMisaligned),
            races: reporter.wants(Rule::KernelRace),
            barriers: reporter.wants(Rule::KernelBarrier),
            nan: reporter.wants(Rule::KernelNan) && reporter.seeks_nan(),
        };
        (checks.nan || RULES.into_iter().any(|rule| reporter.wants(rule))).then(|| Self {
            reporter,
            programs: Programs::new(checks, reporter),
            kernels: Kernels::default(),
            logs: Logs::new(driver, schedule, Judge::new(reporter, checks.nan)),
            counts: Counts::new(reporter),
        })
    }

    /// Comes before any command on `queue`. `planned` is `None` for one that is wrong or not understood.
    pub(crate) fn enter(
        &self,
        call: &Call,
        queue: &Tracked,
        planned: Option<(&Plan, &Arc<Command>)>,
        model: &Model,
    ) -> Option<Prepared> {
        let is_launch = LAUNCHES.contains(&call.function());
        let prepared = match planned {
            Some((Plan { launch: Some(launch), .. }, command)) if is_launch => {
                self.prepare(&Request { call, queue, launch, command }, model).map_err(Some)
            }
            _ => Err((call.function() == Function::clEnqueueCommandBufferKHR)
                .then_some(Reason::Indirect)),
        };
        if let Err(Some(reason)) = prepared {
            self.counts.note_unchecked(reason);
        }
        if !prepared.as_ref().is_ok_and(|prepared| prepared.ticket.is_some()) {
            self.logs
                .note_command(queue, if call.is_blocking() { Need::Wait } else { Need::Glance });
        }
        prepared.ok()
    }

    fn prepare(&self, request: &Request<'_>, model: &Model) -> Result<Prepared, Reason> {
        let twins = self.kernels.get(&request.launch.kernel)?;
        self.check_sums(request.call, request.launch, &twins, model);
        Prepared::new(request, twins, model, &self.logs)
    }

    fn check_sums(&self, call: &Call, launch: &Launch, twins: &Twins, model: &Model) {
        let (kernel, sites) = (twins.kernel(), &twins.checked.recipe.rewritten.table.sites);
        for &(index, site) in &kernel.sums {
            let Some(Value::Object(object)) = launch.arguments.get(index as usize) else {
                continue;
            };
            let Some((memory, storage)) = object.data.memory().zip(object.data.own.storage())
            else {
                continue;
            };
            // The kernel may fill it through another argument.
            let sharing =
                launch.memory().filter(|it| it.object.data.own.shares_bytes_with(&object.data.own));
            if model.is_unwritten(storage, memory.whole())
                && sharing.count() == 1
                && let Some((_, name)) = kernel.pointers.iter().find(|pointer| pointer.0 == index)
            {
                self.reporter.report(
                    Caller::of(call),
                    &findings::of_sum(launch, name, &sites[site as usize - 1], object),
                );
            }
        }
    }

    /// Comes after the driver has taken or refused that launch.
    pub(crate) fn leave(&self, prepared: Prepared, outcome: &Outcome) {
        if outcome.failed() {
            return;
        }
        prepared.note_refusals();
        let Prepared { queue, command, ticket, result, .. } = prepared;
        match result {
            Ok(is_watched) => {
                self.counts.note_checked(is_watched);
                if let Some(ticket) = ticket {
                    self.logs.note_launch(&queue, ticket, command, outcome.event());
                }
            }
            Err(reason) => self.counts.note_unchecked(reason),
        }
    }

    /// Comes before the program may learn of the end of what is on `queue`.
    pub(crate) fn catch_up(&self, queue: &Tracked, need: Need) {
        self.logs.catch_up(queue, need);
    }

    /// Comes before the last release of a queue.
    pub(crate) fn close(&self, queue: &Tracked) {
        self.logs.close(queue);
    }

    /// For an object that `call` has made, retained or released.
    pub(crate) fn follow_object(&self, call: &Call, object: &Tracked, model: &Model) {
        match (object.kind, object.references()) {
            (Kind::Program, 0) => self.programs.forget(object),
            (Kind::Kernel, 0) => self.kernels.forget(object),
            (Kind::Queue | Kind::Context, 0) => self.logs.let_go(),
            (Kind::Kernel, _) if object.function == call.function() => {
                self.kernels.add(call, object, model, &self.programs)
            }
            _ => {}
        }
    }

    /// Comes before the driver builds, compiles or links.
    pub(crate) fn begin_build(&self, call: &Call, model: &Model) {
        self.programs.begin(call, model);
    }

    pub(crate) fn has_twin(&self, kernel: &Tracked) -> bool {
        self.kernels.get(kernel).is_ok()
    }

    /// For a call that has succeeded, and is no command.
    pub(crate) fn follow_call(&self, call: &Call, outcome: &Outcome, model: &Model) {
        if Twin::repeats(call.function()) {
            self.kernels.repeat(call, model);
        } else {
            self.programs.follow(call, outcome, model);
        }
    }

    /// Comes after a call in which the program may have learnt of a launch's end.
    pub(crate) fn settle(&self, has_waited: bool) {
        self.logs.settle(has_waited);
    }
}
