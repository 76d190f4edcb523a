//! The checks inside kernels.

mod builds;
mod generated;
mod limits;
mod mistakes;
mod unchanged;

use clmux_tests::{Build, Outcome, Run};
use serde_json::Value;

use crate::support::Machine;

pub(crate) use mistakes::rules_with_cases;

const PARAMETERS: &str =
    "(global int *a, global float *f, global int *fresh, local int *l, int bad)";

/// A source for `run.c`, with that program's arguments.
#[derive(Clone, Copy)]
struct Kernels<'a> {
    machine: &'a Machine,
    options: &'a str,
    way: &'a str,
}

impl<'a> Kernels<'a> {
    fn new(machine: &'a Machine, source: &str) -> Self {
        machine.sandbox.write("kernels.cl", source);
        Self { machine, options: "", way: "buffer" }
    }

    /// One kernel, `k`, whose body begins in line 1.
    fn with_body(machine: &'a Machine, body: &str) -> Self {
        Self::new(
            machine,
            &format!("kernel void k{PARAMETERS} {{ size_t id = get_global_id(0); {body} }}"),
        )
    }

    fn runner() -> Build {
        Build::new(include_str!("run.c")).linked()
    }

    fn with_arguments(self, run: Run, bad: u8) -> Run {
        run.arg(self.machine.sandbox.path("kernels.cl")).args([
            self.options,
            &bad.to_string(),
            self.way,
        ])
    }

    fn plain(self) -> Outcome {
        self.with_arguments(self.machine.plain(Self::runner().path()), 0).ok()
    }

    fn check(self, options: &[&str], bad: u8) -> Run {
        let run = self.machine.check(&["--json"]).arg(self.machine.sandbox.path("found.json"));
        self.with_arguments(run.args(options).arg("--").arg(Self::runner().path()), bad)
    }

    fn findings(self) -> Vec<Value> {
        self.machine.findings("found.json")
    }

    fn rules(self) -> Vec<String> {
        self.findings().iter().map(|finding| finding["rule"].as_str().unwrap().into()).collect()
    }

    /// With `bad` 0, each launch is checked inside, nothing is found, and the output is the same.
    fn assert_unchanged(self) {
        let checked = self.check(&[], 0).ok();
        assert_eq!(checked.stdout, self.plain().stdout, "{checked}");
        let says = |words| checked.stderr.contains(words);
        assert!(self.findings().is_empty() && !says("not checked") && !says("note: "), "{checked}");
        checked.logs(&["launches were checked inside"]);
    }
}
