//! The way of a call through the tracer.

use std::fmt::Write;
use std::process;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clmux_kit::cl::*;
use clmux_kit::text::push_block;
use clmux_kit::{
    BuildOf, Call, Device, Driver, Follow, Function, Handle, Journal, Kind, Later, Layer, Outcome,
    Output, Param, Program, Setup, Verdict, supervisor,
};
use clmux_state::{Unfinished, Wanted};

use crate::device::Timer;
use crate::line::{Line, Naming};
use crate::records::layout::Totals;
use crate::records::{Own, Records, State, Tracked, hash_of};
use crate::report::report;
use crate::settings::{Modes, Settings};
use crate::text;
use crate::timeline::{Arrow, Detail, Span, Timeline};

const BUILDS: [Function; 2] = [Function::clBuildProgram, Function::clCompileProgram];

pub(crate) struct Tracer {
    modes: Modes,
    process: u32,
    output: Output,
    timeline: Option<&'static Timeline>,
    state: State,
    records: &'static Records,
    timer: Option<&'static Timer>,
    /// The calls that bear on unfinished launches, of which there can be none before the first kernel.
    launch_hooks: Later,
    has_kernel: AtomicBool,
}

impl Layer for Tracer {
    fn start(setup: &mut Setup) -> Result<Self, String> {
        let mut start = || {
            let Settings { modes, file, timeline } = Settings::read()?;
            let output = Output::open(file.as_deref())?;
            Ok(Self::new(
                setup,
                modes,
                output,
                timeline.as_deref().map(Timeline::open).transpose()?,
                None,
            ))
        };
        start().map_err(|reason: String| format!("not tracing: {reason}"))
    }

    /// A child answers for its own calls and objects only.
    fn restart(&self, setup: &mut Setup) -> Result<Self, String> {
        let timeline = self.timeline.map(Timeline::for_child).transpose()?;
        Ok(Self::new(setup, self.modes, self.output.for_child()?, timeline, self.timer))
    }

    fn concerns(&self, function: Function, object: Handle) -> bool {
        match function {
            Function::clReleaseEvent => self.state.objects.has(Kind::Event, object),
            _ => self.timer.is_some_and(|timer| timer.may_time(object.cast())),
        }
    }

    fn before(&self, call: &Call) -> Verdict {
        self.state.before(call);
        if let Some(timer) = self.timer {
            timer.before(call, &self.state);
        }
        if self.has_kernel.load(Relaxed) {
            self.records.unfinished.before(call, &self.state);
        }
        Verdict::Forward
    }

    fn intercept(&self, call: &Call) -> Outcome {
        self.timer.map_or_else(|| call.forward(), |timer| timer.intercept(call))
    }

    fn after(&self, call: &Call, outcome: &Outcome) {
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
        if outcome.failed() && modes.show_failures() {
            supervisor::note_failure();
        }
        if modes.summary && BUILDS.contains(&call.function()) && !outcome.failed() {
            self.count_build(call);
        }
        let names = Names {
            state: &self.state,
            driver: call.driver(),
            changed: &changed,
            shows_devices: modes.calls,
        };
        if modes.calls || modes.errors && outcome.failed() {
            self.write_line(&names, call, outcome);
        }
        let Some(timer) = self.timer else { return };
        let command = timer.watch(call, outcome, &self.state);
        if let Some(timeline) = self.timeline {
            draw_call(timeline, &Names { shows_devices: false, ..names }, call, outcome, command);
        }
        timer.after(call, outcome, &changed);
    }

    fn finish(&self) {
        let report = report(self.records.journal, self.records.totals, false);
        self.output.write(&report.text);
        if report.has_leaks {
            supervisor::note_failure();
        }
    }

    fn post_mortem(journal: &'static Journal) -> bool {
        let Some(totals) = Totals::all(journal).next() else { return false };
        let report = report(journal, totals, true);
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
        parent: Option<&Timer>,
    ) -> Self {
        // Only the timer intercepts, and not every mode has one.
        setup.intercept([]);
        setup.after_failure(Function::all());
        if modes.calls || modes.timeline {
            setup.after(Function::all());
        }
        if modes.summary {
            setup.count_calls();
            setup.after(BUILDS);
        }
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
            state,
            records,
            timer,
            launch_hooks,
            has_kernel,
        }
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
    fn write_line(&self, names: &Names<'_>, call: &Call, outcome: &Outcome) {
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
        if outcome.failed() {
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

    #[inline(never)]
    fn count_build(&self, call: &Call) {
        let Some(object) = call.first::<Program>().and_then(|it| self.state.get(it)) else {
            return;
        };
        let Some(program) = object.data.program() else { return };
        let Some(source) = program.source() else { return };
        let time = call.time().end.saturating_sub(call.time().start);
        let row =
            self.records.count_build(hash_of(&source), hash_of(&program.build().options), time);
        if row.builds.get() == 1 || row.site.get() != 0 {
            return;
        }
        row.length.set(source.bytes().len() as u64);
        row.site.set(self.records.journal.store_site(call.site()));
        let is_done = call.function() == Function::clBuildProgram
            && call.number(Param::pfn_notify) == Some(0);
        if is_done
            && let Ok(names) =
                call.driver().info_text(object.handle.cast::<Program>(), CL_PROGRAM_KERNEL_NAMES)
        {
            row.kernels.set(self.records.label(&names));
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

/// The names of the live objects, and of those that a call has just released.
#[derive(Clone, Copy)]
struct Names<'a> {
    state: &'a State,
    driver: Driver,
    changed: &'a [Tracked],
    /// Whether to say which device is meant, where the program first gets one.
    shows_devices: bool,
}

impl Naming for Names<'_> {
    fn push_name(
        &self,
        text: &mut String,
        kind: Option<Kind>,
        address: usize,
        is_new: bool,
    ) -> bool {
        let is_it = |it: &&Tracked| {
            it.handle.address() == address && kind.is_none_or(|kind| kind == it.kind)
        };
        let changed = self.changed.iter().find(is_it).cloned();
        let live = || {
            kind.map_or_else(
                || self.state.objects.at(address),
                |kind| self.state.objects.of_kind_at(kind, address),
            )
        };
        let Some(object) = changed.or_else(live) else { return false };
        text.push_str(object.kind.prefix());
        text.push_str(itoa::Buffer::new().format(object.number));
        if let Some(label) = &object.label {
            _ = write!(text, "<{}>", label.escape_debug());
        }
        if object.kind == Kind::Device
            && is_new
            && self.shows_devices
            && !object.data.own.is_introduced.swap(true, Relaxed)
            && let Ok(name) = self.driver.info_text(object.handle.cast::<Device>(), CL_DEVICE_NAME)
        {
            _ = write!(text, "<{}>", name.escape_debug());
        }
        true
    }
}
