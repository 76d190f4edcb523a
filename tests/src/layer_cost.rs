//! What a layer costs, in instructions.

use crate::Run;
use crate::cost::{Bench, Calls};

impl Bench {
    /// Instructions per call beyond those of calling the driver's table, on our loader and with
    /// what `layered` adds to the run. Two lengths of run are compared, so start-up does not count.
    pub fn instructions_under(&self, layered: impl Fn(Run) -> Run) -> f64 {
        const ROUNDS: u64 = 5_000;
        let total = |direct, rounds| {
            let run = self.calls(&self.sandbox.loader(), Calls { direct, ..Calls::rounds(rounds) });
            let run = if direct { run } else { layered(run) };
            let outcome =
                run.under(["valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null"]).ok();
            let total = outcome.stderr.lines().find_map(|line| line.split_once("Collected : "));
            total.expect("callgrind prints a total").1.parse::<f64>().unwrap()
        };
        let per_call =
            |direct| (total(direct, 2 * ROUNDS) - total(direct, ROUNDS)) / (4 * ROUNDS) as f64;
        ((per_call(false) - per_call(true)) * 2.0).round() / 2.0
    }
}
