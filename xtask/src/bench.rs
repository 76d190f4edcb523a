//! `cargo xtask bench`

use std::path::{self, PathBuf};

use anyhow::Result;

use crate::dist;
use crate::packages::{
    self, CLANG, CLBLAST, HEADERS, INTEL, MESA, OCL_ICD, OCLGRIND, POCL, STRACE, VALGRIND,
};
use crate::shell::{Run, cargo};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Other loaders to measure, beside ours and Debian's ocl-icd
    loaders: Vec<PathBuf>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    packages::ensure(&[
        CLANG, CLBLAST, HEADERS, INTEL, MESA, OCL_ICD, OCLGRIND, POCL, STRACE, VALGRIND,
    ])?;
    let prefix = dist::run(&dist::Options::default())?;
    let loaders = options.loaders.iter().map(path::absolute).collect::<Result<Vec<_>, _>>()?;
    cargo("run --quiet --locked --package clmux-tests --bin bench --")
        .args(loaders)
        .env("CLMUX_TEST_DIST", prefix)
        .run()
}
