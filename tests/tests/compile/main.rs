//! `clmux compile`, on a real ocloc and on a fake. Its SPIR-V is run in `clients/conda.rs`.
//!
//! The real one is the machine's. `building` and `current` also run with `CLMUX_TEST_OCLOC` set.

mod building;
mod current;
mod library;
mod queries;

use std::env;
use std::path::PathBuf;

use clmux_tests::{Build, Outcome, Run, Sandbox};

const KERNEL: &str = "kernel void one(global int *n) { *n = 1; }\n";

/// The folder that has a current ocloc with its libraries and its dynamic linker.
fn current_ocloc() -> Option<PathBuf> {
    env::var_os("CLMUX_TEST_OCLOC").map(PathBuf::from)
}

fn compile(sandbox: &Sandbox, arguments: &[&str]) -> Run {
    let run = sandbox.command(sandbox.path("prefix/bin/clmux")).arg("compile").args(arguments);
    let Some(folder) = current_ocloc() else { return run };
    assert!(folder.join("libocloc.so").exists(), "{} has no libocloc.so", folder.display());
    let path = env::join_paths([&sandbox.path("prefix/lib"), &folder]).unwrap();
    run.under([folder.join("ld-linux-x86-64.so.2").into(), "--library-path".into(), path])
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
