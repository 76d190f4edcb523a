//! The built loader, seen from outside, with fake drivers and layers.

mod api;
mod backing;
mod bad_drivers;
mod binding;
mod choosing;
mod embedded;
mod exports;
mod forwarding;
mod guest;
mod identity;
mod layers;
mod life_cycle;
mod log;
mod order;
mod plain;
mod probe;
mod recursion;
mod search;
mod vendor_files;

use clmux_tests::{Sandbox, driver};

/// A sandbox with the healthy drivers `a` and `z`, between which a test puts its fault.
fn between_healthy_drivers() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.install("a", &driver("a"));
    sandbox.install("z", &driver("z"));
    sandbox
}

/// The healthy drivers are listed once and work, and the fault gets one line, with a remedy.
#[track_caller]
fn survives(sandbox: &Sandbox, words: &[&str]) {
    sandbox.list().logging("warn").prints(&["a", "z"]).warns_once(&[words, &["remedy: "]].concat());
}
