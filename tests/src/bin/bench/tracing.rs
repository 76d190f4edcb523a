//! What the tracer adds to a call.

use std::fs;
use std::path::Path;

use clmux_tests::cost::{Bench, Calls};
use clmux_tests::layer_cost::traced_launches;

use crate::samples::{Samples, alternate};

const MODES: [&str; 5] = ["errors", "leaks", "summary", "calls", "timeline"];

pub(crate) fn measure(bench: &Bench, loader: &Path, layer: &Path) {
    let counts = MODES.map(|mode| (format!("--{mode}"), vec![bench.instructions_traced(mode)]));
    Samples(counts.into()).print("Instructions added per call, traced to a file", 0);
    let counts = MODES.iter().zip(traced_launches(MODES));
    let counts = counts.map(|(mode, count)| (format!("--{mode}"), vec![count]));
    Samples(counts.collect())
        .print("Instructions added to a launch with an event, and its release", 0);

    let plain = bench.calls(loader, Calls::rounds(25_000));
    let traced = MODES.map(|mode| {
        // A layer that fails to start is skipped, and then makes no file.
        fs::remove_file(bench.sandbox.path(mode)).unwrap();
        (format!("--{mode}"), bench.traced(plain.clone(), mode).env("OPENCL_LAYERS", layer))
    });
    let [time]: [Samples; 1] =
        alternate(&[&[("untraced".into(), plain)], &traced[..]].concat(), 11);
    time.print("Nanoseconds per call, traced to a file", 0);
}
