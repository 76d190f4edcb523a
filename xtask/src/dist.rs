//! `cargo xtask dist`

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::shell::{Run, cargo, root, target_dir};

#[derive(clap::Args, Default)]
pub(crate) struct Options {}

/// Builds the prefix and returns its path.
pub(crate) fn run(_options: &Options) -> Result<PathBuf> {
    // Built alone, so that no other package's features reach the loader's dependencies.
    cargo("build --locked --profile library --package clmux-libopencl").run()?;
    cargo("build --locked --profile library --package clmux-trace").run()?;
    cargo("build --locked --release --package clmux").run()?;

    let prefix = target_dir().join("dist");
    place(&target_dir().join("library/libOpenCL.so"), &prefix.join("lib/libOpenCL.so.1"))?;
    link("libOpenCL.so.1", &prefix.join("lib/libOpenCL.so"))?;
    place(&target_dir().join("library/libclmux_trace.so"), &prefix.join("lib/libclmux_trace.so"))?;
    place(&target_dir().join("release/clmux"), &prefix.join("bin/clmux"))?;
    place(&root().join("icd/cdylib/include/clmux.h"), &prefix.join("include/clmux.h"))?;
    Ok(prefix)
}

/// Copies and then renames, since a running program may have the old file mapped.
fn place(from: &Path, to: &Path) -> Result<()> {
    let folder = to.parent().expect("a file of the prefix lies in a folder");
    fs::create_dir_all(folder)?;
    let copy = tempfile::NamedTempFile::new_in(folder)?.into_temp_path();
    fs::copy(from, &copy).with_context(|| format!("cannot copy {}", from.display()))?;
    Ok(copy.persist(to)?)
}

fn link(target: &str, link: &Path) -> Result<()> {
    if !link.is_symlink() {
        std::os::unix::fs::symlink(target, link)?;
    }
    Ok(())
}
