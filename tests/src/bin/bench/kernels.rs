//! What the checks inside kernels cost on the machine's first device, beside Oclgrind.

use std::time::Duration;

use clmux_tests::{Build, Run, Sandbox, program};

use crate::device;
use crate::samples::alternate;

const RUNS: usize = 3;
/// Each kind, with a side that keeps a CPU busy, one for a GPU, and one that Oclgrind can finish.
const WORK: [(&str, [&str; 3]); 4] = [
    ("gemm", ["512", "4096", "128"]),
    ("reduction", ["2048", "16384", "512"]),
    ("elementwise", ["2048", "16384", "512"]),
    ("filter", ["1024", "8192", "256"]),
];

pub(crate) fn measure(sandbox: &Sandbox) {
    let is_gpu = device::is_gpu(sandbox);
    let source = r#"#include "bench_kernels.c""#;
    // Oclgrind stands in for the loader.
    let [work, on_oclgrind] = [program(source), Build::new(source).linked()]
        .map(|build| device::run(sandbox, &build).within(Duration::from_secs(600)));
    let checked = |run: Run| {
        let run = run.under([
            sandbox.path("prefix/bin/clmux").as_os_str(),
            "check".as_ref(),
            "--".as_ref(),
        ]);
        let outcome = run.clone().ok();
        assert!(!outcome.logs(&["checked inside"]).stderr.contains("not checked"), "{outcome}");
        ("clmux check".to_owned(), run)
    };
    for (kind, [on_cpu, on_gpu, small]) in WORK {
        let side = if is_gpu { on_gpu } else { on_cpu };
        let large = work.clone().args([kind, side, "20"]);
        let [launch, build, first] =
            alternate(&[("unchecked".into(), large.clone()), checked(large)], RUNS);
        launch.print(&format!("Microseconds for a launch: {kind}, {side} by {side}"), 0);
        // CLBlast builds within its first call, and the driver has that source in its cache.
        if kind != "gemm" {
            build.print("Milliseconds for its build", 0);
            first.print("Milliseconds for its first launch", 0);
        }
        let simulated =
            on_oclgrind.clone().args([kind, small, "1"]).under(["oclgrind", "--data-races"]);
        let own = checked(work.clone().args([kind, small, "20"]));
        let [launch] = alternate(&[own, ("Oclgrind".into(), simulated)], 1);
        launch.print(&format!("Microseconds for a launch: {kind}, {small} by {small}"), 0);
    }
}
