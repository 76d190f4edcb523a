//! Traced programs, and readers for what the tracer writes.

use std::fs;
use std::path::PathBuf;

use clmux_tests::cost::counting_driver;
use clmux_tests::machine::ocl_icd;
use clmux_tests::{Build, Run, Sandbox, driver, program};
use serde_json::Value;

pub(crate) const EVERY_MODE: &str = "calls,errors,summary,leaks,timeline";

pub(crate) fn with_real(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.install_real(name);
    sandbox
}

/// `run` with rusticl's device, should that be the driver.
pub(crate) fn on_llvmpipe(run: Run) -> Run {
    run.unchecked().env("RUSTICL_ENABLE", "llvmpipe")
}

/// With a driver that makes objects and finishes every command at once.
pub(crate) fn with_fake() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.install("fake", &counting_driver());
    sandbox
}

/// With a driver that takes its time on the clock of a [`simulated`] program.
pub(crate) fn with_simulator() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.install("simulator", &clmux_tests::library(include_str!("c/simulator.c")));
    sandbox
}

/// A [`scene`] in which time passes only as the simulator or `think` says. It has `fixed` set if it
/// was given an argument.
pub(crate) fn simulated(body: &str) -> Build {
    let clock = include_str!("c/simulated_clock.h");
    scene_with(
        &format!("{clock}#line 1"),
        &format!("__attribute__((unused)) int fixed = argc > 1; {body}"),
    )
    .flag("-rdynamic")
}

/// With the driver that can echo every call.
pub(crate) fn with_echo() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.install("echo", &driver("echo").text("VERSION", "OpenCL 3.1"));
    sandbox
}

/// A program that has the objects of `scene.h`, with these definitions and this body of `main`.
/// Its lines count from the first of `definitions`, and `body` begins on the line after those.
pub(crate) fn scene_with(definitions: &str, body: &str) -> Build {
    let scene = include_str!("c/scene.h");
    program(&format!(
        "#line 1 \"scene.h\"\n{scene}\n#line 1 \"test.c\"\n{definitions}\nint main(int argc, char **argv) {{ set_up(); {body}; }}"
    ))
}

pub(crate) fn scene(body: &str) -> Build {
    scene_with("", body)
}

pub(crate) trait Tracing {
    fn layer(&self) -> PathBuf;
    /// `program` with the layer named in its environment. A timeline goes to `timeline.json`.
    fn traced(&self, modes: &str, program: &Build) -> Run;
    fn clmux_trace(&self, arguments: &[&str]) -> Run;
    /// `run` on our loader, and on ocl-icd.
    fn on_both_loaders(&self, run: Run) -> [Run; 2];
    fn text(&self, name: &str) -> String;
    fn timeline(&self) -> Vec<Value>;
    /// Those of each process in `summary.json`, which it removes.
    fn summaries(&self) -> Vec<Value>;
}

impl Tracing for Sandbox {
    fn layer(&self) -> PathBuf {
        self.path("prefix/lib/libclmux_trace.so")
    }

    fn traced(&self, modes: &str, program: &Build) -> Run {
        let run = self
            .run(program)
            .unchecked()
            .env("OPENCL_LAYERS", self.layer())
            .env("CLMUX_TRACE", modes);
        if modes.contains("timeline") {
            run.env("CLMUX_TRACE_TIMELINE", self.path("timeline.json"))
        } else {
            run
        }
    }

    fn clmux_trace(&self, arguments: &[&str]) -> Run {
        self.command(self.path("prefix/bin/clmux"))
            .without("LD_LIBRARY_PATH")
            .arg("trace")
            .args(arguments)
    }

    fn on_both_loaders(&self, run: Run) -> [Run; 2] {
        let other = self.copy("ocl-icd/libOpenCL.so.1", &ocl_icd());
        [run.clone(), run.on_loader(&other).env("OCL_ICD_VENDORS", self.path("vendors"))]
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn summaries(&self) -> Vec<Value> {
        let file: Value = serde_json::from_str(&self.text("summary.json")).unwrap();
        fs::remove_file(self.path("summary.json")).unwrap();
        file["processes"].as_array().unwrap().clone()
    }

    fn timeline(&self) -> Vec<Value> {
        let file: Value = serde_json::from_str(&self.text("timeline.json")).unwrap();
        assert_eq!(file["otherData"]["version"], 1);
        file["traceEvents"].as_array().unwrap().clone()
    }
}

/// The thread and the call of a whole line, less the duration.
#[track_caller]
pub(crate) fn parse_call(line: &str) -> (&str, &str) {
    let parts = line.strip_prefix('[').and_then(|line| {
        let (thread, rest) = line.split_once("] ")?;
        let (call, duration) = rest.strip_suffix("s>")?.rsplit_once(" <")?;
        duration.split_once(' ')?.0.parse::<f64>().ok()?;
        (call.starts_with("cl") && call.matches(") = ").count() == 1).then_some((thread, call))
    });
    parts.unwrap_or_else(|| panic!("not a call: {line:?}"))
}

#[track_caller]
pub(crate) fn calls_in(text: &str) -> Vec<&str> {
    let is_frame = |line: &str| line.starts_with("  at ") || line.starts_with("    called from ");
    text.lines().filter(|line| !is_frame(line)).map(|line| parse_call(line).1).collect()
}

/// The count and the errors in the summary's rows for `name`, added up.
#[track_caller]
pub(crate) fn row(summary: &str, name: &str) -> [u64; 2] {
    let cells = |line: &str| {
        let is_named = line.rsplit("  ").next()?.split(' ').next()? == name;
        let mut cells = line.split_whitespace().map(|cell| cell.parse::<u64>().ok());
        Some([cells.next()??, cells.next()??]).filter(|_| is_named)
    };
    let rows = summary.lines().filter_map(cells);
    rows.reduce(|[a, b], [c, d]| [a + c, b + d]).unwrap_or_else(|| panic!("no {name} in {summary}"))
}

/// The same for a function, from the JSON, in which none is folded away.
pub(crate) fn calls_of(summaries: &[Value], function: &str) -> [u64; 2] {
    let all = summaries.iter().flat_map(|summary| summary["functions"].as_array().unwrap());
    let rows = all.filter(|row| row["function"] == function);
    ["calls", "errors"].map(|field| rows.clone().map(|row| row[field].as_u64().unwrap()).sum())
}

pub(crate) fn spans<'a>(events: &'a [Value], category: &str) -> Vec<&'a Value> {
    events.iter().filter(|event| event["ph"] == "X" && event["cat"] == category).collect()
}
