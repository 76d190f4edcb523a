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
            let traced = output(sandbox.traced(mode, &program));
            let alike = plain.lines().zip(traced.lines()).take_while(|(a, b)| a == b).count();
            let [expected, got] = [&plain, &traced].map(|text| text.lines().nth(alike));
            let line = alike + 1;
            assert!(plain == traced, "seed {seed}, {mode}, line {line}: {got:?}, not {expected:?}");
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
