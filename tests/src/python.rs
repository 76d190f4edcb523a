//! The line of a Python script, on any interpreter.

use std::ffi::OsStr;

use crate::Sandbox;
use crate::machine::root;

/// Runs `tests/data/places.py` under both tools. Each must name the places that Python itself sees.
#[track_caller]
pub fn assert_lines_are_pythons(python: impl AsRef<OsStr>) {
    let sandbox = Sandbox::new();
    sandbox.install("fake", &crate::driver("fake"));
    for tool in [&["check"][..], &["trace", "--errors"]] {
        let clmux = sandbox.command(sandbox.path("prefix/bin/clmux")).env("PYTHONUTF8", "1");
        let outcome = clmux.args(tool).arg(&python).arg(root().join("tests/data/places.py")).ok();
        let places =
            Vec::from_iter(outcome.stderr.lines().filter_map(|it| it.strip_prefix("  at ")));
        assert_eq!((places.len(), places), (10, outcome.lines()), "{outcome}");
        outcome.logs(&["    called from 大小 (places.py:"]);
    }
}
