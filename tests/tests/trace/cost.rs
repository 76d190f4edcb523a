//! The instructions that each mode adds to a call of the benchmark's mix, and to a launch.

#![cfg(target_arch = "x86_64")]

use clmux_tests::cost::{Bench, idle_driver};
use clmux_tests::layer_cost::traced_launches;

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
fn a_launch_with_an_event_and_its_release_keep_to_their_targets() {
    let [errors, summary] = traced_launches(["errors", "summary"]);
    eprintln!("{errors} {summary}");
    assert!((500.0..=1_500.0).contains(&errors), "{errors}");
    assert!((500.0..=3_000.0).contains(&summary), "{summary}");
}
