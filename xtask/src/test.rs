//! `cargo xtask test`

use anyhow::Result;

use crate::packages::{
    self, CLINFO, HEADERS, INTEL, MESA, Need, OCL_ICD, POCL, STRACE, VALGRIND, need,
};
use crate::shell::{Run, cargo};
use crate::{codegen, dist};

const NEEDS: &[Need] = &[
    CLINFO,
    HEADERS,
    INTEL,
    MESA,
    OCL_ICD,
    POCL,
    STRACE,
    VALGRIND,
    need("binutils", "command -v readelf"),
    need("g++", "command -v c++"),
    need("libgles-dev", "test -e /usr/include/GLES2/gl2.h"),
    need("oclgrind", "command -v oclgrind"),
];

#[derive(clap::Args)]
pub(crate) struct Options {}

pub(crate) fn run(_options: &Options) -> Result<()> {
    packages::ensure(NEEDS)?;
    cargo("fmt --all --check").run()?;
    cargo("clippy --locked --workspace --all-targets -- --deny warnings").run()?;
    codegen::run(&codegen::Options { check: true })?;

    let prefix = dist::run(&dist::Options::default())?;
    cargo("test --locked --workspace").env("CLMUX_TEST_DIST", &prefix).run()?;
    eprintln!("The loader's tests again, under Valgrind:");
    let mut again = cargo("test --locked --workspace --test loader");
    again.env("CLMUX_TEST_DIST", &prefix).env("CLMUX_TEST_VALGRIND", "1").run()
}
