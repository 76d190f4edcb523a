//! Which kernel did it: the suspects for a call that fails, and the waits of `--sync`.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use clmux_check_rules::{Note, Rule};
use clmux_kit::args::{Args, Finish, Flush, WaitForEvents};
use clmux_kit::cl::*;
use clmux_kit::{Call, Driver, Event, Function, Journal, Kind, Mem, Outcome, Queue, names};
use clmux_state::{Suspects, Unfinished, is_in_order};

use crate::callbacks::Callbacks;
use crate::model::{Launch, Model, Tracked};
use crate::order::Command;
use crate::report::{Caller, Finding, Reporter};
use crate::schedule::stream_of;
use crate::spec::RuleContext;

pub(crate) struct Faults {
    reporter: &'static Reporter,
    journal: &'static Journal,
    unfinished: Unfinished,
    pub(crate) is_sync: bool,
    pub(crate) callbacks: &'static Callbacks,
    has_user_events: AtomicBool,
    /// Commands then fail through no fault of a kernel's.
    has_failed_user_event: AtomicBool,
    /// Whether suspects have been named, and no wait has succeeded since.
    is_told: AtomicBool,
}

impl Faults {
    pub(crate) fn new(
        journal: &'static Journal,
        reporter: &'static Reporter,
        is_sync: bool,
    ) -> Self {
        let [has_user_events, has_failed_user_event, is_told] = Default::default();
        let unfinished = Unfinished::new(journal);
        Self {
            reporter,
            journal,
            unfinished,
            is_sync,
            callbacks: Box::leak(Box::default()),
            has_user_events,
            has_failed_user_event,
            is_told,
        }
    }

    /// For a call that is going to the driver. `launch` is the one that it makes, if that is sound.
    pub(crate) fn before(&self, cx: &RuleContext<'_>, launch: Option<&Launch>) {
        let call = cx.call;
        if let Some(launch) = launch
            && let Some(queue) = cx.first(Kind::Queue)
        {
            let sizes = [&launch.global_size[..], launch.local_size.as_deref().unwrap_or_default()];
            self.unfinished.enter(call, &queue, &launch.kernel, sizes);
        } else {
            self.unfinished.before(call, cx.model);
        }
        match call.function() {
            Function::clSetUserEventStatus => {
                let fails =
                    matches!(call.args(), Args::SetUserEventStatus(it) if it.execution_status < 0);
                self.has_failed_user_event.fetch_or(fails, Relaxed);
            }
            Function::clBuildProgram | Function::clCompileProgram | Function::clLinkProgram => {
                call.keep_site_in(self.journal);
            }
            Function::clSetEventCallback => self.callbacks.note_use(),
            Function::clSetMemObjectDestructorCallback => {
                self.beside_destructor(call, Callbacks::leave)
            }
            _ if self.is_sync && Unfinished::ticket_of(call).is_some() => call.request_event(),
            _ => {}
        }
    }

    pub(crate) fn after(&self, call: &Call, outcome: &Outcome, model: &Model, changed: &[Tracked]) {
        self.unfinished.after(call, outcome, model, changed);
        if call.function() == Function::clCreateUserEvent && !changed.is_empty() {
            self.has_user_events.store(true, Relaxed);
        }
        if call.function() == Function::clSetMemObjectDestructorCallback {
            self.beside_destructor(call, Callbacks::enter);
        }
        let is_wait = || {
            matches!(call.function(), Function::clFinish | Function::clWaitForEvents)
                || call.is_blocking()
        };
        if self.is_told.load(Relaxed) && !outcome.failed() && is_wait() {
            self.is_told.store(false, Relaxed);
        }
    }

    /// Destructors run in reverse order, so one that is set before the program's comes after it.
    fn beside_destructor(&self, call: &Call, work: fn(&Callbacks)) {
        let callbacks = self.callbacks;
        if let Some(memory) = call.first::<Mem>().filter(|_| self.is_sync) {
            callbacks.note_use();
            _ = call.driver().on_destroy(memory, move || work(callbacks));
        }
    }

    /// For a call that has failed though its arguments are right.
    pub(crate) fn explain(&self, cx: &RuleContext<'_>, outcome: &Outcome) -> Option<Finding> {
        let suspects = self.unfinished.suspects_for(cx.call, outcome, cx.model)?;
        if !self.reporter.wants(Rule::KernelFault) || self.is_users_doing(outcome.status) {
            return None;
        }
        let status = names::status(outcome.status);
        if self.is_told.swap(true, Relaxed) {
            let message = format!("it failed with {status}, as calls do once a kernel has faulted");
            return Some(Finding::new(Rule::KernelFault, message));
        }
        let message = format!(
            "it failed with {status}, which is how drivers tell of an earlier kernel's fault"
        );
        let mut finding = naming(&suspects, message);
        let advice =
            if suspects.count() > 1 && !self.is_sync { "; --sync tells which it was" } else { "" };
        finding.detail(format!("{}{advice}", suspects.title()));
        Some(finding)
    }

    /// Waits for the launch that `call` has made. The order of commands is not told, since the
    /// program has learnt nothing. `command` is `None` if it may be waiting for the host.
    pub(crate) fn synchronize(
        &self,
        cx: &RuleContext<'_>,
        outcome: &Outcome,
        command: Option<&Command>,
    ) {
        let (Some(ticket), Some(queue)) = (Unfinished::ticket_of(cx.call), cx.first(Kind::Queue))
        else {
            return;
        };
        let Some(command) = command else { return self.reporter.note(Note::NotSynchronized) };
        flush_earlier_queues(cx, command);
        if self.callbacks.are_used()
            && let Some(event) = outcome.event()
            && !self.poll(cx.call.driver(), &queue, event)
        {
            return self.reporter.note(Note::NotSynchronized);
        }
        match self.wait(cx, outcome, &queue) {
            Ok(()) => {
                self.unfinished.end(ticket);
                self.is_told.store(false, Relaxed);
            }
            // On a device that has given up, each later launch fails too.
            Err(status) if self.is_users_doing(status) || self.is_told.swap(true, Relaxed) => {}
            Err(status) => {
                let message =
                    format!("the wait for this launch failed with {}", names::status(status));
                self.reporter
                    .report(Caller::of(cx.call), &naming(&self.unfinished.suspects(), message));
            }
        }
    }

    /// A wait that can be given up, for a callback's sake. It says whether the launch has ended.
    fn poll(&self, driver: Driver, queue: &Tracked, event: Event) -> bool {
        driver.call(Flush { command_queue: queue.handle.cast() });
        let start = Instant::now();
        while driver.event_status(event).is_ok_and(|status| status > CL_COMPLETE) {
            if self.callbacks.may_be_stuck() {
                return false;
            }
            thread::sleep((start.elapsed() / 8).min(Duration::from_millis(10)));
        }
        true
    }

    fn wait(&self, cx: &RuleContext<'_>, outcome: &Outcome, queue: &Tracked) -> Result<(), cl_int> {
        let driver = cx.call.driver();
        // Some drivers tell of a fault only there. But it could wait for a command that is held,
        // or for a callback.
        if is_in_order(queue) && !self.has_user_events.load(Relaxed) && !self.callbacks.are_used() {
            driver.call(Finish { command_queue: queue.handle.cast() }).result()?;
        }
        let Some(event) = outcome.event() else { return Ok(()) };
        driver.call(WaitForEvents { num_events: 1, event_list: (&[event][..]).into() }).result()?;
        match driver.event_status(event) {
            Ok(status @ ..0) => Err(status),
            _ => Ok(()),
        }
    }

    fn is_users_doing(&self, status: cl_int) -> bool {
        status == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
            && self.has_failed_user_event.load(Relaxed)
    }
}

/// A launch may follow a command that the program would flush only later.
fn flush_earlier_queues(cx: &RuleContext<'_>, launch: &Command) {
    let is_earlier = |stream| {
        stream != launch.stamp.stream && launch.clock.stamps().any(|it| it.start.stream == stream)
    };
    let driver = cx.call.driver();
    for queue in cx.model.objects.retain_all::<Queue>(driver, |queue| is_earlier(stream_of(queue)))
    {
        driver.call(Flush { command_queue: *queue });
    }
}

fn naming(suspects: &Suspects, message: String) -> Finding {
    let mut finding = Finding::new(Rule::KernelFault, message);
    for suspect in &suspects.listed {
        finding.note(suspect.to_string(), suspect.site);
    }
    if let [first, others @ ..] = &suspects.listed[..]
        && others.iter().all(|other| other.kernel == first.kernel)
    {
        finding.of_kernel(Some(first.kernel.clone()));
    }
    finding
}
