//! The instructions that each mode adds to a call of the benchmark's mix, and to a launch.

#![cfg(target_arch = "x86_64")]

use clmux_tests::cost::{Bench, idle_driver};

use crate::support::{Tracing, scene, with_fake};

#[test]
fn each_mode_keeps_to_its_target() {
    let bench = Bench::new(&idle_driver(), 1);
    let targets = [
        ("errors", 110.0),
        ("leaks", 110.0),
        ("summary", 420.0),
        ("calls", 3700.0),
        ("timeline", 6000.0),
    ];
    let counts = targets.map(|(mode, target)| (mode, bench.instructions_traced(mode), target));
    eprintln!("{counts:?}");
    // Fewer than the lower bound would mean that the layer did not start.
    assert!(
        counts.iter().all(|&(_, count, target)| (30.0..=target).contains(&count)),
        "{counts:?}"
    );
}

/// Each launch has its stack taken. The system's unwinder alone would need many times the target.
#[test]
fn a_launch_does_not_unwind_the_stack_again() {
    const LAUNCHES: u64 = 2_000;
    let program =
        scene("for (int left = atoi(argv[1]); left--;) launch(), left % 100 || clFinish(queue)");
    let sandbox = with_fake();
    let total = |launches: u64| {
        let run = sandbox.traced("errors", &program).arg(launches.to_string());
        let outcome =
            run.under(["valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null"]).ok();
        let total = outcome.stderr.lines().find_map(|line| line.split_once("Collected : "));
        total.unwrap().1.parse::<u64>().unwrap()
    };
    let count = (total(2 * LAUNCHES) - total(LAUNCHES)) / LAUNCHES;
    eprintln!("{count}");
    assert!((500..=3_300).contains(&count), "{count}");
}
