//! Seeded sequences of valid and invalid calls, with and without each mode.

use std::env;

use crate::support::{Tracing, on_llvmpipe, scene_with, with_real};

/// `CLMUX_TEST_SEEDS` asks for a longer hunt.
fn compare_on(driver: &str) {
    let seeds = env::var("CLMUX_TEST_SEEDS").map_or(2, |count| count.parse().unwrap());
    let sandbox = with_real(driver);
    let program = scene_with(include_str!("../c/sequence.c"), "run_sequence(atoi(argv[1]), 400)");
    for seed in 1..=seeds {
        let output =
            |run| on_llvmpipe(run).arg(seed.to_string()).env("CLMUX_TRACE_FILE", "out").ok().stdout;
        let plain = output(sandbox.run(&program));
        let refusals = plain.lines().filter(|line| line.contains(" -")).count();
        assert!((50..plain.lines().count() / 2).contains(&refusals), "{plain}");
        for mode in ["calls", "errors", "leaks", "summary", "timeline"] {
            let first_difference = |plain: &str| {
                let traced = output(sandbox.traced(mode, &program));
                let mut lines = plain.lines().zip(traced.lines()).enumerate();
                lines.find(|(_, (plain, traced))| plain != traced).map(|lines| format!("{lines:?}"))
            };
            // A count can differ by the driver's own timing, but not three times over.
            let again = || first_difference(&output(sandbox.run(&program)));
            let difference = first_difference(&plain).and_then(|_| again()).and_then(|_| again());
            assert_eq!(difference, None, "seed {seed} under {mode}");
        }
    }
    assert!(sandbox.text("out").contains("] leaks: 0 objects"));
}

#[test]
fn on_pocl() {
    compare_on("pocl");
}

#[test]
fn on_rusticl() {
    compare_on("rusticl");
}
