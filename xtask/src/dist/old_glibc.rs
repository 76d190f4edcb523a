//! A linker that links against glibc 2.28, so that what it makes runs on old distributions.
//!
//! A sysroot alone would not do. The loader has the unwinder linked in, and the one that comes
//! with the machine's compiler calls `_dl_find_object`, from glibc 2.35.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::environment::{Environment, conda};
use crate::shell::{Run, target_dir};

/// The one target that it is for.
pub(super) const TRIPLE: &str = "x86_64-unknown-linux-gnu";

const FROM_CONDA_FORGE: [&str; 2] = ["sysroot_linux-64=2.28", "gcc_impl_linux-64=14"];

/// Has the toolchain, Cargo's files and the prefix.
pub(super) fn folder() -> PathBuf {
    target_dir().join("glibc-2.28")
}

pub(super) fn can_be_had() -> bool {
    toolchain().is_installed() || conda().is_some()
}

/// Installs it if need be.
pub(super) fn linker() -> Result<PathBuf> {
    let toolchain = toolchain();
    let compiler = toolchain.folder.join("bin/x86_64-conda-linux-gnu-gcc");
    toolchain.ensure(|_| {
        toolchain.create_by_conda("build with `--glibc system`")?;
        // This file has the compiler write the toolchain's own folder into all it links, as an RPATH.
        let specs = Command::new(&compiler).arg("-print-file-name=specs").read()?;
        Ok(fs::remove_file(specs.trim())?)
    })?;
    Ok(compiler)
}

fn toolchain() -> Environment<'static> {
    Environment { folder: folder().join("toolchain"), contents: &FROM_CONDA_FORGE }
}
