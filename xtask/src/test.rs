//! `cargo xtask test`

mod clients;
mod ocloc;

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::packages::{
    self, CLANG, CLINFO, DPKG_DEV, HEADERS, INTEL, MESA, Need, OCL_ICD, OCLGRIND, POCL, STRACE,
    VALGRIND, need,
};
use crate::shell::{Run, cargo, root};
use crate::{codegen, dist};

/// A test that needs more than these is marked `#[ignore]`.
const NEEDS: &[Need] = &[
    CLANG,
    CLINFO,
    HEADERS,
    MESA,
    OCL_ICD,
    POCL,
    STRACE,
    VALGRIND,
    need("binutils", "command -v readelf"),
    need("python3", "command -v python3"),
];

const FURTHER_NEEDS: &[Need] = &[
    DPKG_DEV,
    INTEL,
    need("acl", "command -v setfacl"),
    need("cmake", "command -v cmake"),
    need("g++", "command -v c++"),
    need("libgles-dev", "test -e /usr/include/GLES2/gl2.h"),
    need("git", "command -v git"),
    need("groff-base", "command -v groff"),
    #[cfg(target_arch = "x86_64")]
    need("libc6-i386", "test -e /lib/ld-linux.so.2"),
    need("make", "command -v make"),
    need("mpich", "command -v mpirun.mpich"),
    OCLGRIND,
    need("openmpi-bin", "command -v mpirun.openmpi"),
    need("pkgconf", "command -v pkg-config"),
];

/// The ignored tests that `--all` does not simply run: each group, with parts of their names.
const RUN_ELSEWHERE: &[(&str, &[&str])] = &[
    // By `--clients`.
    (
        "clients",
        &["programs::hashcat", "programs::piglit", "pythons::", "remote::", "suites::heavy::"],
    ),
    // On a current ocloc, below.
    ("compile", &["current::"]),
    // By `.ci/slow`.
    ("install", &["cargo_install::"]),
    ("packages", &["debian::", "tarball::"]),
];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Also run the tests on real programs and further drivers, and under Valgrind (5 GB, from APT,
    /// pip and conda; needs micromamba, mamba or conda)
    #[arg(long, visible_alias = "conda")]
    all: bool,
    /// Run only the real programs, but also those that take long (needs the same)
    #[arg(long)]
    clients: bool,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    if options.all || options.clients {
        // First, since it is what a machine is most likely to be unable to install.
        clients::install_newer_drivers()?;
        packages::ensure(FURTHER_NEEDS)?;
        clients::install_quick()?;
    }
    packages::ensure(NEEDS)?;
    if options.clients {
        clients::install_heavy()?;
        let prefix = dist::run(&dist::Options::default())?;
        return tests(&prefix, "--test clients -- --include-ignored --nocapture").run();
    }

    cargo("fmt --all --check").run()?;
    cargo("clippy --locked --workspace --all-targets -- --deny warnings").run()?;
    codegen::run(&codegen::Options { check: true })?;

    if !options.all {
        return tests(&dist::with_quick_command()?, "--no-fail-fast").run();
    }
    let prefix = dist::run(&dist::Options::default())?;
    tests(&prefix, "--no-fail-fast").run()?;
    eprintln!("The tests that were ignored:");
    ignored_tests(&prefix)?;
    let ocloc = ocloc::install()?;
    eprintln!("The compiler's tests again, on a current ocloc:");
    tests(&prefix, "--test compile -- --include-ignored building:: current::")
        .env("CLMUX_TEST_OCLOC", ocloc)
        .run()?;
    eprintln!("The loader's tests again, under Valgrind:");
    tests(&prefix, "--test loader").env("CLMUX_TEST_VALGRIND", "1").run()
}

/// Goes through every group, so that a newly ignored test runs unless it is named above.
fn ignored_tests(prefix: &Path) -> Result<()> {
    let mut failed = Vec::new();
    for folder in fs::read_dir(root().join("tests/tests"))? {
        let folder = folder?;
        if !folder.path().join("main.rs").exists() {
            continue;
        }
        let group = folder.file_name().to_string_lossy().into_owned();
        let mut command = tests(prefix, &format!("--test {group} -- --ignored"));
        if let Some((_, names)) = RUN_ELSEWHERE.iter().find(|(name, _)| *name == group) {
            command.args(names.iter().map(|name| format!("--skip={name}")));
        }
        if command.run().is_err() {
            failed.push(group);
        }
    }
    ensure!(failed.is_empty(), "tests failed in: {}", failed.join(", "));
    Ok(())
}

/// `cargo test WORDS`, on the files in `prefix`.
fn tests(prefix: &Path, words: &str) -> Command {
    let mut command = cargo(&format!("test --locked --workspace {words}"));
    command.env("CLMUX_TEST_DIST", prefix);
    command
}
