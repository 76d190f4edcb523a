//! Each way of installing, into a temporary root, and with its source gone afterwards.

mod building;
mod cargo_install;
mod command;
mod packages;
mod replacing;
mod surroundings;

use std::path::{Path, PathBuf};
use std::process::Command;

use clmux_tests::machine::output_of;
use clmux_tests::{Run, Sandbox};

/// What a prefix has beside its documentation.
const PREFIX: [&str; 12] = [
    "bin/clmux",
    "include/clmux.h",
    "lib/libOpenCL.so",
    "lib/libOpenCL.so.1",
    "lib/libclmux_check.so",
    "lib/libclmux_trace.so",
    "lib/libclmux_tune.so",
    "lib/pkgconfig/OpenCL.pc",
    "share/bash-completion/completions/clmux",
    "share/fish/vendor_completions.d/clmux.fish",
    "share/man/man1/clmux.1",
    "share/zsh/site-functions/_clmux",
];
const RECORD: &str = "share/clmux/installed.json";

/// A sandbox with PoCL in it.
fn machine() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.install_real("pocl");
    sandbox
}

/// A script in the sandbox, with nothing that leads to our library.
fn shell(sandbox: &Sandbox, script: &str) -> Run {
    let bash = sandbox.command("bash").args(["-ec", script]).without("LD_LIBRARY_PATH");
    bash.env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin")
}

/// Requires that `run`, which is clinfo, lists PoCL through this loader.
#[track_caller]
fn clinfo_names(loader: &str, run: Run) {
    let outcome = run.ok();
    let name = outcome.stdout.lines().find_map(|line| line.strip_prefix("  ICD loader Name"));
    assert_eq!(name.map(str::trim), Some(loader), "{outcome}");
    assert!(outcome.stdout.contains("Portable Computing Language"), "{outcome}");
}

/// The files and links under `folder`, in order.
fn files_in(folder: impl AsRef<Path>) -> Vec<String> {
    found(folder.as_ref(), "! -type d -printf %P\\n")
}

/// Everything under `folder`, with its kind, mode and target, and for a file its inode and size.
fn state_of(folder: impl AsRef<Path>) -> Vec<String> {
    found(folder.as_ref(), "-printf %P:%M:%l\\n -type f -printf %P:%i:%s\\n")
}

fn found(folder: &Path, expression: &str) -> Vec<String> {
    let listing = output_of(Command::new("find").arg(folder).args(expression.split(' ')));
    let mut lines: Vec<_> = listing.lines().map(str::to_owned).collect();
    lines.sort();
    lines
}

/// The one file in `folder` whose name ends so.
#[track_caller]
fn only(folder: &Path, ending: &str) -> PathBuf {
    let names = Vec::from_iter(files_in(folder).into_iter().filter(|name| name.ends_with(ending)));
    assert_eq!(names.len(), 1, "{names:?}");
    folder.join(&names[0])
}
