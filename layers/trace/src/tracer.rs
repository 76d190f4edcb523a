//! The way of a call through the tracer.

use std::process;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clmux_kit::cl::*;
use clmux_kit::text::push_block;
use clmux_kit::{
    BuildOf, Call, Device, Follow, Function, Gives, Handle, Journal, JsonList, Kind, Later, Layer,
    Outcome, Output, Program, Setup, Verdict, supervisor,
};
use clmux_state::{Unfinished, Wanted};

use crate::device::Timer;
use crate::line::{Line, Names};
use crate::probe::is_probe;
use crate::profile::Profile;
use crate::records::layout::Totals;
use crate::records::{Own, Records, State, Tracked};
use crate::report::{open_json, report};
use crate::settings::{Modes, Settings};
use crate::text;
use crate::timeline::{Arrow, Detail, Span, Timeline};

pub(crate) struct Tracer {
    modes: Modes,
    process: u32,
    output: Output,
    timeline: Option<&'static Timeline>,
    json: Option<JsonList>,
    state: State,
    records: &'static Records,
    timer: Option<&'static Timer>,
    profile: Option<Profile>,
    /// The calls that bear on unfinished launches, of which there can be none before the first kernel.
    launch_hooks: Later,
    has_kernel: AtomicBool,
}

impl Layer for Tracer {
    fn start(setup: &mut Setup) -> Result<Self, String> {
        let mut start = || {
            let Settings { modes, file, timeline, json } = Settings::read()?;
            let output = Output::open(file.as_deref())?;
            let timeline = timeline.as_deref().map(Timeline::open).transpose()?;
            let json = json.as_deref().map(open_json).transpose()?;
            Ok(Self::new(setup, modes, output, timeline, json, None))
        };
        start().map_err(|reason: String| format!("not tracing: {reason}"))
    }

    /// A child answers for its own calls and objects only.
    fn restart(&self, setup: &mut Setup) -> Result<Self, String> {
        let timeline = self.timeline.map(Timeline::for_child).transpose()?;
        let json = self.json.as_ref().map(JsonList::for_child).transpose()?;
        Ok(Self::new(setup, self.modes, self.output.for_child()?, timeline, json, self.timer))
    }

    fn concerns(&self, function: Function, object: Handle) -> bool {
        match function {
            Function::clReleaseEvent => self.state.objects.has(Kind::Event, object),
            // A launch is listed on any queue, and so is a wait for it.
            _ if self.has_kernel.load(Relaxed) => true,
            _ => self.timer.is_some_and(|timer| timer.may_time(object.cast())),
        }
    }

    fn before(&self, call: &Call) -> Verdict {
        let launch = match self.has_kernel.load(Relaxed) {
            true => self.records.unfinished.before(call, &self.state),
            false => None,
        };
        if let Some(launch) = &launch {
            if let Some(tally) = self.timer.and_then(|timer| timer.before_launch(call, launch))
                && let Some(profile) = &self.profile
            {
                profile.before_launch(call, tally);
            }
        } else {
            self.state.before(call);
            if let Some(timer) = self.timer {
                timer.before(call, &self.state);
            }
        }
        Verdict::Forward
    }

    fn intercept(&self, call: &Call) -> Outcome {
        self.timer.map_or_else(|| call.forward(), |timer| timer.intercept(call))
    }

    fn after(&self, call: &Call, outcome: &Outcome) {
        // Most launches are neither shown nor timed, and their events are only noted.
        if let Some(ticket) = Unfinished::ticket_of(call)
            && !outcome.failed()
            && !self.modes.follow_events()
            && !call.has_notes()
        {
            self.records.unfinished.after_launch(ticket, outcome);
        } else {
            self.record(call, outcome);
        }
    }

    fn finish(&self) {
        let report = report(self.records.journal, self.records.totals, false, self.json.as_ref());
        self.output.write(&report.text);
        if report.has_leaks {
            supervisor::note_failure();
        }
    }

    fn post_mortem(journal: &'static Journal) -> bool {
        let Some(totals) = Totals::all(journal).next() else { return false };
        // The name has been expanded already.
        let json = journal.text(totals.json.get()).and_then(|path| {
            open_json(path.replace('%', "%%").as_ref())
                .inspect_err(|it| clmux_kit::complain(it))
                .ok()
        });
        let report = report(journal, totals, true, json.as_ref());
        if !report.text.is_empty() {
            match Output::open_exactly(journal.path(totals.output.get()).as_deref()) {
                Ok(output) => output.write(&report.text),
                Err(reason) => clmux_kit::complain(&reason),
            }
        }
        report.has_leaks
    }
}

impl Tracer {
    fn new(
        setup: &mut Setup,
        modes: Modes,
        output: Output,
        timeline: Option<Timeline>,
        json: Option<JsonList>,
        parent: Option<&Timer>,
    ) -> Self {
        // Only the timer intercepts, and not every mode has one.
        setup.intercept([]);
        setup.after_failure(Function::all());
        if modes.calls || modes.timeline {
            setup.after(Function::all());
        }
        // The list of unfinished launches needs each new event, even where those are not followed.
        let gives_event =
            |it: &Function| it.is_command() || it.gives() == Gives::Object(Kind::Event);
        setup.after_creation(Function::all().filter(gives_event));
        setup.screen([Function::clReleaseEvent]);
        setup.time_calls();
        let kinds = if modes.follow_events() { |_| true } else { |kind| kind != Kind::Event };
        let follow = Follow { kinds, sites: modes.leaks, released: 0 };
        let described = match modes.time_the_device() {
            true => |kind| kind != Kind::Kernel,
            false => |kind| kind == Kind::Queue,
        };
        let state = State::new(setup, Wanted { follow, described, loans: false });

        // The driver's threads and the poller use these, so they are never freed.
        let records = &*Box::leak(Box::new(Records::new(setup.journal(), modes, &output)));
        if let Some(path) = json.as_ref().and_then(JsonList::path) {
            records.totals.json.set(records.journal.store_path(path));
        }
        let profile = modes.summary.then(|| Profile::new(setup, records));
        let timeline = timeline.map(|timeline| &*Box::leak(Box::new(timeline)));
        let timer = modes.time_the_device().then(|| {
            Timer::hook(setup);
            &*Box::leak(Box::new(Timer::new(setup.driver(), records, timeline, parent)))
        });
        let (launch_hooks, has_kernel) =
            (setup.before_later(Unfinished::functions()), false.into());
        Self {
            modes,
            process: process::id(),
            output,
            timeline,
            json,
            state,
            records,
            timer,
            profile,
            launch_hooks,
            has_kernel,
        }
    }

    #[inline(never)]
    fn record(&self, call: &Call, outcome: &Outcome) {
        let Self { modes, records, .. } = *self;
        let changed = self.state.after(call, outcome, |facts, memory| {
            Own::new(records, modes, call.driver(), facts, memory)
        });
        if let Some(memory) =
            changed.iter().fold(None, |memory, object| Own::update(object).or(memory))
            && let Some(timeline) = self.timeline
        {
            timeline.memory(call.time().end, memory);
        }
        if !changed.is_empty() || self.has_kernel.load(Relaxed) {
            self.follow_launches(call, outcome, &changed);
        }
        let is_probe = outcome.failed() && is_probe(call, outcome);
        let is_failure = outcome.failed() && !is_probe;
        if is_failure && modes.show_failures() {
            supervisor::note_failure();
        }
        let names = Names {
            state: &self.state,
            driver: call.driver(),
            changed: &changed,
            shows_devices: modes.calls,
        };
        if modes.calls || modes.errors && is_failure {
            self.write_line(&names, call, outcome, is_failure);
        }
        let Some(timer) = self.timer else { return };
        let command = timer.watch(call, outcome, &self.state);
        if let Some(timeline) = self.timeline {
            let (names, number) =
                (Names { shows_devices: false, ..names }, command.map(|it| it.number));
            draw_call(timeline, &names, call, outcome, number);
        }
        if let Some(profile) = &self.profile {
            profile.count(call, outcome, is_probe);
            if !outcome.failed() {
                profile.after_success(call, &self.state, &changed, command);
            }
        }
        timer.after(call, outcome, &changed);
    }

    fn follow_launches(&self, call: &Call, outcome: &Outcome, changed: &[Tracked]) {
        if changed.first().is_some_and(|it| it.kind == Kind::Kernel)
            && !self.has_kernel.swap(true, Relaxed)
        {
            self.launch_hooks.begin();
        }
        self.records.unfinished.after(call, outcome, &self.state, changed);
    }

    /// `[process thread] function(arguments) = result <duration>`
    #[inline(never)]
    fn write_line(&self, names: &Names<'_>, call: &Call, outcome: &Outcome, is_failure: bool) {
        let mut line = Line::new(names);
        line.push("[");
        line.number(self.process);
        line.push(" t");
        line.number(call.thread());
        line.push("] ");
        line.push(call.function().name());
        line.push("(");
        line.arguments(call, outcome);
        line.push(") = ");
        line.result(call.function(), outcome);
        line.push(" <");
        text::push_duration(&mut line.text, call.time().end.saturating_sub(call.time().start));
        line.push(">\n");
        if is_failure {
            line.show(format_args!("  at {}\n{}", call.site(), call.site().callers("    ")));
            self.add_build_logs(call, outcome, &mut line.text);
            if let Some(suspects) = self.records.unfinished.suspects_for(call, outcome, &self.state)
            {
                line.show(format_args!("  {}:\n{}", suspects.title(), suspects.lines("    ")));
            }
        }
        self.output.write(&line.text);
    }

    fn add_build_logs(&self, call: &Call, outcome: &Outcome, text: &mut String) {
        let program = match (call.function(), outcome.status) {
            (Function::clLinkProgram, CL_LINK_PROGRAM_FAILURE) => Some(outcome.handle().cast()),
            (_, CL_BUILD_PROGRAM_FAILURE | CL_COMPILE_PROGRAM_FAILURE) => call.first::<Program>(),
            _ => None,
        };
        // The build's callback may have released it.
        let Some(program) = program.filter(|&program| self.state.objects.get(program).is_some())
        else {
            return;
        };
        let driver = call.driver();
        for device in driver.info_list::<Device>(program, CL_PROGRAM_DEVICES).unwrap_or_default() {
            let log = driver
                .info_text(BuildOf(program, device), CL_PROGRAM_BUILD_LOG)
                .unwrap_or_default();
            if !log.trim().is_empty() {
                let name = driver.info_text(device, CL_DEVICE_NAME).unwrap_or_default();
                push_block(text, &format!("build log for {}:", name.escape_debug()), &log);
            }
        }
    }
}

#[inline(never)]
fn draw_call(
    timeline: &Timeline,
    names: &Names<'_>,
    call: &Call,
    outcome: &Outcome,
    command: Option<u64>,
) {
    let mut line = Line::new(names);
    line.arguments(call, outcome);
    let length = line.text.len();
    line.result(call.function(), outcome);
    let (arguments, result) = line.text.split_at(length);
    timeline.host_call(&Span {
        track: call.thread(),
        category: "host",
        name: call.function().name(),
        time: call.time(),
        details: &[("arguments", Detail::Text(arguments)), ("result", Detail::Text(result))],
        arrow: command.map(Arrow::From),
    });
}
