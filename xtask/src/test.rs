//! `cargo xtask test`

mod clients;
mod ocloc;

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::packages::{
    self, CLINFO, DPKG_DEV, HEADERS, INTEL, MESA, Need, OCL_ICD, POCL, STRACE, VALGRIND, need,
};
use crate::shell::{Run, cargo};
use crate::{codegen, dist};

const NEEDS: &[Need] = &[
    CLINFO,
    DPKG_DEV,
    HEADERS,
    INTEL,
    MESA,
    OCL_ICD,
    POCL,
    STRACE,
    VALGRIND,
    need("acl", "command -v setfacl"),
    need("binutils", "command -v readelf"),
    need("cmake", "command -v cmake"),
    need("g++", "command -v c++"),
    need("libgles-dev", "test -e /usr/include/GLES2/gl2.h"),
    need("git", "command -v git"),
    need("groff-base", "command -v groff"),
    #[cfg(target_arch = "x86_64")]
    need("libc6-i386", "test -e /lib/ld-linux.so.2"),
    need("make", "command -v make"),
    need("mpich", "command -v mpirun.mpich"),
    need("oclgrind", "command -v oclgrind"),
    need("openmpi-bin", "command -v mpirun.openmpi"),
    need("pkgconf", "command -v pkg-config"),
];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Also run the tests on newer drivers, the Khronos loader and a current ocloc, all unpacked in target/
    /// (2.5 GB; needs micromamba, mamba or conda)
    #[arg(long, visible_alias = "all")]
    conda: bool,
    /// Run only the real programs, but all of them (3 GB; needs micromamba, mamba or conda)
    #[arg(long)]
    clients: bool,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    // First, since it is what a machine is most likely to be unable to install.
    if options.conda || options.clients {
        clients::install_newer_drivers()?;
    }
    packages::ensure(NEEDS)?;
    clients::install_quick()?;
    if options.clients {
        clients::install_heavy()?;
        let prefix = dist::run(&dist::Options::default())?;
        return tests(&prefix, "--test clients -- --include-ignored --nocapture").run();
    }

    cargo("fmt --all --check").run()?;
    cargo("clippy --locked --workspace --all-targets -- --deny warnings").run()?;
    codegen::run(&codegen::Options { check: true })?;

    let prefix = dist::run(&dist::Options::default())?;
    tests(&prefix, "--no-fail-fast").run()?;
    if options.conda {
        tests(&prefix, "--test clients -- --ignored conda:: suites::quick::").run()?;
        let ocloc = ocloc::install()?;
        eprintln!("The compiler's tests again, on a current ocloc:");
        tests(&prefix, "--test compile -- --include-ignored building:: current::")
            .env("CLMUX_TEST_OCLOC", ocloc)
            .run()?;
    }
    eprintln!("The loader's tests again, under Valgrind:");
    tests(&prefix, "--test loader").env("CLMUX_TEST_VALGRIND", "1").run()
}

/// `cargo test WORDS`, on the files in `prefix`.
fn tests(prefix: &Path, words: &str) -> Command {
    let mut command = cargo(&format!("test --locked --workspace {words}"));
    command.env("CLMUX_TEST_DIST", prefix);
    command
}
