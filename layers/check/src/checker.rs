//! The way of a call through the checker.

use std::sync::Arc;

use clmux_check_rules::{Note, Rule};
use clmux_kit::{
    Call, Event, Function, Journal, Kind, Layer, Outcome, Param, Queue, Role, Setup, Verdict,
    complain, settings,
};
use clmux_state::{is_adopted, is_from_binary};
use smallvec::SmallVec;

use crate::argument_names;
use crate::faults::Faults;
use crate::guards::{self, Buffers, Inspector, LAUNCHES, Need, Submission};
use crate::inside::{Inside, Prepared};
use crate::model::Model;
use crate::order::{Clock, Command};
use crate::report::{self, Reporter};
use crate::schedule::{Schedule, stream_of};
use crate::spec::{self, CallFindings, Given, Plan, RuleContext, UnseenObjects};
use crate::waits::Waits;

/// Its parts are never freed, since the driver's callbacks use them.
pub(crate) struct Checker {
    model: Model,
    unseen: UnseenObjects,
    reporter: &'static Reporter,
    buffers: &'static Buffers,
    waits: Waits,
    faults: Faults,
}

/// What `before` leaves for the later hooks of a call.
#[derive(Default)]
struct Pending {
    given: SmallVec<[Given; 4]>,
    findings: CallFindings,
    plan: Option<Plan>,
    command: Option<Arc<Command>>,
    submission: Option<Submission>,
    prepared: Option<Prepared>,
    /// What a `clFinish` waits for.
    awaited: Option<Clock>,
}

impl Pending {
    /// The layer's own commands that a launch has to wait for.
    fn extra_waits(&self) -> Vec<Event> {
        self.submission.as_ref().map(Submission::extra_waits).unwrap_or_default()
    }
}

impl Layer for Checker {
    fn start(setup: &mut Setup) -> Result<Self, String> {
        let mut start = || {
            let is_sync = settings::switch("CLMUX_CHECK_SYNC")?;
            let reporter = Reporter::from_environment(setup)?;
            Ok(Self::new(setup, reporter, is_sync))
        };
        start().map_err(|reason: String| format!("not checking: {reason}"))
    }

    fn restart(&self, setup: &mut Setup) -> Result<Self, String> {
        let reporter = self.reporter.for_child(setup)?;
        Ok(Self::new(setup, reporter, self.faults.is_sync))
    }

    fn before(&self, call: &Call) -> Verdict {
        let mut cx = RuleContext::new(call, &self.model);
        let plan = spec::examine(&mut cx, &self.unseen);
        let findings = match CallFindings::before_driver(&mut cx, self.reporter) {
            Ok(findings) => findings,
            Err(status) => return Verdict::Refuse(status),
        };
        let mut pending = Box::new(Pending { findings, plan, ..Pending::default() });
        self.model.before(call);
        self.prepare(&cx, &mut pending);
        self.faults.before(&cx, pending.plan.as_ref().and_then(|plan| plan.launch.as_deref()));
        pending.given = cx.given;
        call.leave_note(pending);
        Verdict::Forward
    }

    fn intercept(&self, call: &Call) -> Outcome {
        use Function::*;
        let Self { model, buffers, .. } = self;
        let changed = match call.function() {
            clSetEventCallback => self.waits.relay_callback(call, model, self.faults.callbacks),
            function if LAUNCHES.contains(&function) => self.launch(call),
            _ => guards::intercept(call, model, buffers, self.waits.inspector),
        };
        changed.unwrap_or_else(|| call.forward())
    }

    fn after(&self, call: &Call, outcome: &Outcome) {
        // A call that the layer has refused has none.
        let Some(mut pending) = call.take_note::<Box<Pending>>() else { return };
        let schedule = self.waits.schedule;
        if call.function() == Function::clCreateUserEvent && !outcome.failed() {
            pending.command = schedule.user_event();
        }
        let changed = self.model.after(call, outcome, pending.command.as_ref());
        self.faults.after(call, outcome, &self.model, &changed);
        for object in changed {
            schedule.follow(call, &object);
            if let Some(inside) = self.waits.inside {
                inside.follow_object(call, &object, &self.model);
            }
            let is_new = object.references() > 0 && object.function == call.function();
            let has_twin = || self.waits.inside.is_some_and(|inside| inside.has_twin(&object));
            match object.kind {
                Kind::Device => self.reporter.note_device(),
                Kind::Context if is_new => {
                    self.reporter.note_device();
                    self.unseen.note_context(object.handle);
                }
                Kind::Kernel if is_new && is_from_binary(&object) && !has_twin() => {
                    self.reporter.note(Note::FromBinary)
                }
                Kind::Mem if is_new && !is_adopted(&object) => {
                    self.buffers.note_created(object.handle.cast())
                }
                _ => {}
            }
        }
        if outcome.failed()
            && !outcome.handle().is_null()
            && call.function() != Function::clLinkProgram
        {
            self.unseen.note_by_product(outcome.handle());
        }
        let cx = RuleContext {
            given: std::mem::take(&mut pending.given),
            ..RuleContext::new(call, &self.model)
        };
        if !outcome.failed() {
            self.book(call, outcome, &pending);
        }
        if let Some((inside, prepared)) = self.waits.inside.zip(pending.prepared.take()) {
            inside.leave(prepared, outcome);
        }
        if let Some(submission) = pending.submission.take() {
            self.waits.inspector.leave(submission, outcome);
        }
        let is_past = |command: &Command| schedule.ask(|order| order.is_past(command));
        let fault = || self.faults.explain(&cx, outcome);
        pending.findings.after_driver(&cx, outcome, self.reporter, is_past, fault);
        self.waits.after(&cx, outcome, pending.command.as_deref(), pending.awaited.as_ref());
        if self.faults.is_sync && !outcome.failed() {
            let is_free = |command: &&Command| !schedule.ask(|order| order.is_held(command));
            self.faults.synchronize(&cx, outcome, pending.command.as_deref().filter(is_free));
        }
    }

    fn finish(&self) {
        self.reporter.finish();
    }

    fn post_mortem(journal: &'static Journal) -> bool {
        report::post_mortem(journal).unwrap_or_else(|reason| complain(&reason));
        false
    }
}

impl Checker {
    fn new(setup: &mut Setup, reporter: Reporter, is_sync: bool) -> Self {
        use Function::*;
        setup.before(Function::all());
        setup.after(Function::all());
        setup.intercept([clSetEventCallback]);
        if reporter.wants(Rule::BufferOverflow) {
            setup.intercept(guards::INTERCEPTED);
            setup.intercept(LAUNCHES);
        }
        let reporter = leak(reporter);
        let schedule = leak(Schedule::new(reporter));
        let inside = Inside::new(setup.driver(), reporter, schedule).map(leak);
        if inside.is_some() {
            setup.intercept(LAUNCHES);
        }
        Self {
            model: Model::new(setup),
            unseen: UnseenObjects::default(),
            faults: Faults::new(setup.journal(), reporter, is_sync),
            reporter,
            buffers: leak(Buffers::new(setup.driver(), reporter, schedule)),
            waits: Waits {
                schedule,
                inspector: leak(Inspector::new(setup.driver(), reporter, schedule)),
                inside,
            },
        }
    }

    /// `None` leaves it to the driver, as it is.
    fn launch(&self, call: &Call) -> Option<Outcome> {
        let mut pending = call.take_note::<Box<Pending>>()?;
        let outcome = self.launch_twin(call, &mut pending).or_else(|| {
            let events = pending.extra_waits();
            if events.is_empty() { None } else { guards::launch_with(call, None, &events) }
        });
        call.leave_note(pending);
        outcome
    }

    fn launch_twin(&self, call: &Call, pending: &mut Pending) -> Option<Outcome> {
        let events = pending.extra_waits();
        let prepared = pending.prepared.as_mut()?;
        let was_exact = prepared.is_exact();
        let outcome = prepared.forward(call, &events);
        // The program's own kernel runs after all, and needs the guard zones.
        if was_exact
            && !prepared.is_exact()
            && let Some(submission) = pending.submission.take()
        {
            let planned = pending.plan.as_ref().zip(pending.command.as_ref());
            pending.submission =
                Some(self.waits.inspector.enter_again(submission, call, self.buffers, planned));
        }
        outcome
    }

    /// Does what must come before the driver's turn, for a call that is going there.
    fn prepare(&self, cx: &RuleContext<'_>, pending: &mut Pending) {
        let (call, Waits { schedule, inspector, inside }) = (cx.call, self.waits);
        let first = cx.given.first().and_then(|given| given.object.as_ref());
        match (call.function(), first) {
            (function, _) if function.name().starts_with("clEnqueue") => {
                self.prepare_command(cx, pending)
            }
            (Function::clFinish, Some(queue)) => {
                pending.awaited = schedule.ask(|order| order.all_of(stream_of(queue)));
                inspector.catch_up(queue);
                inside.inspect(|inside| inside.catch_up(queue, Need::Wait));
            }
            (Function::clSetUserEventStatus, Some(event)) if !pending.findings.has_error => {
                if let Some(command) = event.data.own.command() {
                    schedule.set_user_event(command);
                }
            }
            (Function::clWaitForEvents, _) => self.read_behind_events(cx, Need::Wait),
            (Function::clGetEventInfo | Function::clGetEventProfilingInfo, _) => {
                self.read_behind_events(cx, Need::Glance)
            }
            (Function::clSetContextDestructorCallback, _) => inspector.note_context_destructor(),
            (function, Some(object))
                if matches!(function.role(), Role::Release(_, 0)) && object.references() == 0 =>
            {
                match object.kind {
                    Kind::Queue => {
                        inspector.close(object);
                        inside.inspect(|inside| inside.close(object));
                    }
                    Kind::Mem => {
                        inspector.before_release(self.buffers, object);
                        if let Some(released) = self.buffers.release(object) {
                            call.leave_note(released);
                        }
                    }
                    _ => {}
                }
            }
            // The callback gets the object, whether or not the program still holds it then.
            (
                Function::clSetEventCallback
                | Function::clBuildProgram
                | Function::clCompileProgram,
                Some(object),
            ) if call.number(Param::pfn_notify) != Some(0) => {
                object.data.lend();
                self.read_behind_events(cx, Need::Glance);
            }
            _ => {}
        }
        if let Some(inside) = inside
            && matches!(
                call.function(),
                Function::clBuildProgram | Function::clCompileProgram | Function::clLinkProgram
            )
        {
            inside.begin_build(call, &self.model);
        }
        schedule.before(cx, pending.command.as_deref(), pending.findings.has_error);
    }

    fn prepare_command(&self, cx: &RuleContext<'_>, pending: &mut Pending) {
        let (call, Waits { schedule, inspector, inside }) = (cx.call, self.waits);
        let queue = cx.first(Kind::Queue).or_else(|| cx.first(Kind::CommandBuffer)?.parent.clone());
        self.read_behind_events(cx, if call.is_blocking() { Need::Wait } else { Need::Glance });
        pending.command = schedule.enqueue(cx, queue.as_ref(), pending.plan.as_ref());
        let planned = pending.plan.as_ref().zip(pending.command.as_ref());
        // First, since the next step takes the launch's buffers to be written.
        if let Some((inside, queue)) = inside.zip(queue.as_ref()) {
            let planned = planned.filter(|_| !pending.findings.has_error);
            pending.prepared = inside.enter(call, queue, planned, &self.model);
        }
        if let Some((plan, command)) = planned {
            schedule.check_use(cx, plan, command, pending.findings.has_error);
        }
        // For the zones, a launch that is checked inside is like any that gets no readings.
        let planned =
            planned.filter(|_| !pending.prepared.as_ref().is_some_and(Prepared::is_exact));
        pending.submission =
            queue.map(|queue| inspector.enter(call, &queue, self.buffers, planned));
        let runs_kernels =
            cx.given.iter().any(|given| matches!(given.kind, Kind::Kernel | Kind::CommandBuffer))
                || call.function() == Function::clEnqueueNativeKernel;
        if runs_kernels && planned.is_none() {
            inspector.note_unchecked();
        }
    }

    /// For the events of other queues than the call's own.
    fn read_behind_events(&self, cx: &RuleContext<'_>, need: Need) {
        for event in cx.given.iter().filter(|given| given.kind == Kind::Event) {
            if let Some(queue) = event.object.as_ref().and_then(|event| event.parent.as_ref())
                && queue.kind == Kind::Queue
                && cx.call.first() != Some(queue.handle.cast::<Queue>())
            {
                self.waits.inspector.read_skipped(stream_of(queue), need);
                if let Some(inside) = self.waits.inside {
                    inside.catch_up(queue, need);
                }
            }
        }
    }

    /// Takes note of what a call that has succeeded did.
    fn book(&self, call: &Call, outcome: &Outcome, pending: &Pending) {
        if let Some((plan, command)) = pending.plan.as_ref().zip(pending.command.as_ref()) {
            self.waits.schedule.accepted(call, outcome, plan, command);
            return;
        }
        if let Some(inside) = self.waits.inside {
            inside.follow_call(call, outcome, &self.model);
        }
        if call.function() == Function::clBuildProgram {
            argument_names::learn(call, &self.model, self.reporter);
        }
    }
}

fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}
