//! What a loader costs. The benchmark shows these figures, and tests hold those that repeat.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::machine::output_of;
use crate::{Build, Run, Sandbox, driver, library};

/// A driver whose functions just return.
pub fn idle_driver() -> Build {
    driver("idle").with("IDLE").flag("-O2")
}

/// A driver that makes objects, and finishes every command at once.
pub fn counting_driver() -> Build {
    library("#include \"fake_driver.c\"\n#include \"fake_objects.c\"").flag("-O1")
}

/// A sandbox in which any loader can be measured.
pub struct Bench {
    pub sandbox: Sandbox,
}

/// How calls are made; see `c/bench_calls.c`.
#[derive(Clone, Copy)]
pub struct Calls {
    pub direct: bool,
    pub rounds: u64,
    pub threads: u32,
    /// How many drivers are in use. The calls go to the one that got its context last.
    pub in_use: u32,
}

impl Calls {
    pub const fn rounds(rounds: u64) -> Self {
        Self { direct: false, rounds, threads: 1, in_use: 1 }
    }
}

impl Bench {
    /// With `count` copies of `driver`.
    pub fn new(driver: &Build, count: usize) -> Self {
        let sandbox = Sandbox::new();
        (0..count).for_each(|index| _ = sandbox.install(&format!("idle{index}"), driver));
        Self { sandbox }
    }

    /// Prints the nanoseconds per call. `loader` is called `libOpenCL.so.1` in its folder.
    pub fn calls(&self, loader: &Path, calls: Calls) -> Run {
        let client = Build::new(r#"#include "bench_calls.c""#).flag("-O2").linked();
        let numbers = [calls.rounds, calls.threads.into(), calls.in_use.into()]
            .map(|number| number.to_string());
        self.command(&client)
            .on_loader(loader)
            .arg(if calls.direct { "direct" } else { "loader" })
            .args(numbers)
    }

    /// Prints the microseconds from `dlopen` to the first device, and then the resident KiB.
    pub fn start(&self, loader: &Path) -> Run {
        self.command(&Build::new(r#"#include "bench_start.c""#).flag("-O2"))
            .without("LD_LIBRARY_PATH")
            .arg(loader)
    }

    /// Instructions per call beyond those of calling the driver's table, counted by callgrind.
    pub fn added_instructions(&self, loader: &Path, in_use: u32) -> f64 {
        const ROUNDS: u64 = 250_000;
        let count = |direct| {
            let run = self.calls(loader, Calls { direct, in_use, ..Calls::rounds(ROUNDS) });
            let outcome =
                run.under(["valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null"]).ok();
            let total = outcome.stderr.lines().find_map(|line| line.split_once("Collected : "));
            total.expect("callgrind prints a total").1.parse::<f64>().unwrap()
        };
        // Rounded, to drop the few hundred instructions by which start-up varies.
        ((count(false) - count(true)) / (4 * ROUNDS) as f64 * 20.0).round() / 20.0
    }

    pub fn stripped_kib(&self, loader: &Path) -> f64 {
        let stripped = self.sandbox.path("stripped.so");
        output_of(Command::new("strip").arg(loader).arg("-o").arg(&stripped));
        fs::metadata(stripped).unwrap().len() as f64 / 1024.0
    }

    /// Every loader honours `OCL_ICD_VENDORS`.
    fn command(&self, client: &Build) -> Run {
        self.sandbox.command(client.path()).env("OCL_ICD_VENDORS", self.sandbox.path("vendors"))
    }
}

/// The system calls that `run` makes between its two calls of `getppid`.
pub fn system_calls(sandbox: &Sandbox, run: Run) -> Vec<String> {
    run.under(["strace", "-f", "-qq", "-o", "calls.txt"]).ok();
    let trace = fs::read_to_string(sandbox.path("calls.txt")).unwrap();
    let between = trace.split("getppid()").nth(1).unwrap();
    let calls = between.lines().skip(1).filter_map(|line| line.split_once(' '));
    calls.map(|(_, call)| call.trim().to_owned()).filter(|call| !call.is_empty()).collect()
}
