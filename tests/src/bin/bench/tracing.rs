//! What the tracer adds to a call.

use std::fs;
use std::path::Path;

use clmux_tests::cost::{Bench, Calls};

use crate::samples::{Samples, alternate};

pub(crate) fn measure(bench: &Bench, loader: &Path, layer: &Path) {
    let plain = bench.calls(loader, Calls::rounds(100_000));
    let traced = |mode: &str| {
        let run = plain.clone().env("OPENCL_LAYERS", layer).env("CLMUX_TRACE", mode);
        let file = bench.sandbox.path(mode);
        let run = run.env("CLMUX_TRACE_FILE", &file);
        // A layer that fails to start is skipped without a word.
        run.clone().ok();
        assert!(fs::read_to_string(file).unwrap().contains("clReleaseEvent"));
        (format!("--{mode}"), run)
    };
    let [time]: [Samples; 1] =
        alternate(&[("untraced".into(), plain.clone()), traced("summary"), traced("calls")], 11);
    time.print("Nanoseconds per call, traced to a file", 0);
}
