//! `clmux compile`, on the real ocloc and on a fake. Its SPIR-V is run in `clients/conda.rs`.

mod building;
mod library;
mod queries;

use clmux_tests::{Build, Outcome, Run, Sandbox};

const KERNEL: &str = "kernel void one(global int *n) { *n = 1; }\n";

fn compile(sandbox: &Sandbox, arguments: &[&str]) -> Run {
    sandbox.command(sandbox.path("prefix/bin/clmux")).arg("compile").args(arguments)
}

/// The fake library. Its options are in `fake_ocloc.c`.
fn fake_ocloc() -> Build {
    clmux_tests::library(include_str!("fake_ocloc.c"))
}

/// A sandbox that has `ocloc` ahead of the machine's, and a kernel in `k.cl`.
fn sandbox_with(ocloc: &Build) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.put("prefix/lib/libocloc.so", ocloc);
    sandbox.write("k.cl", KERNEL);
    sandbox
}

/// Requires this exit status, and nothing on stdout.
#[track_caller]
fn exits(run: Run, code: i32) -> Outcome {
    let outcome = run.finish();
    assert_eq!((outcome.status.code(), &*outcome.stdout), (Some(code), ""), "{outcome}");
    outcome
}
