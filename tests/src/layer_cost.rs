//! What a layer costs, in instructions.

use crate::cost::{Bench, Calls, counting_driver};
use crate::{Build, Run};

impl Bench {
    /// As [`Self::instructions_under`], for one mode of the tracer.
    pub fn instructions_traced(&self, mode: &str) -> f64 {
        self.instructions_under(|run| self.traced(run, mode))
    }

    /// `run` under one mode of the tracer, which writes to a file that has the mode's name.
    pub fn traced(&self, run: Run, mode: &str) -> Run {
        let variable = if mode == "timeline" { "CLMUX_TRACE_TIMELINE" } else { "CLMUX_TRACE_FILE" };
        let run = run.env("OPENCL_LAYERS", self.sandbox.path("prefix/lib/libclmux_trace.so"));
        run.env("CLMUX_TRACE", mode).env(variable, self.sandbox.path(mode))
    }

    /// Instructions per call beyond those of calling the driver's table, on our loader and with
    /// what `layered` adds to the run. Two lengths of run are compared, so start-up does not count.
    pub fn instructions_under(&self, layered: impl Fn(Run) -> Run) -> f64 {
        const ROUNDS: u64 = 5_000;
        let total = |direct, rounds| {
            let run = self.calls(&self.sandbox.loader(), Calls { direct, ..Calls::rounds(rounds) });
            instructions(if direct { run } else { layered(run) })
        };
        let per_call =
            |direct| (total(direct, 2 * ROUNDS) - total(direct, ROUNDS)) / (4 * ROUNDS) as f64;
        ((per_call(false) - per_call(true)) * 2.0).round() / 2.0
    }
}

/// The instructions that each of these modes of the tracer adds to a launch with an event and its release.
pub fn traced_launches<const N: usize>(modes: [&str; N]) -> [f64; N] {
    const LAUNCHES: u64 = 3_200;
    let bench = Bench::new(&counting_driver(), 1);
    let client = Build::new(r#"#include "bench_events.c""#).flag("-O2").linked();
    let per_launch = |run: Run| {
        let total = |launches: u64| instructions(run.clone().arg(launches.to_string()));
        (total(2 * LAUNCHES) - total(LAUNCHES)) / LAUNCHES as f64
    };
    let run = bench.sandbox.run(&client).unchecked();
    let untraced = per_launch(run.clone());
    modes.map(|mode| (per_launch(bench.traced(run.clone(), mode)) - untraced).round())
}

fn instructions(run: Run) -> f64 {
    let outcome =
        run.under(["valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null"]).ok();
    let total = outcome.stderr.lines().find_map(|line| line.split_once("Collected : "));
    total.expect("callgrind prints a total").1.parse().unwrap()
}
