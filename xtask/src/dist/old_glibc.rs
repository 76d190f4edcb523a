//! A linker that links against glibc 2.28, so that what it makes runs on old distributions.
//!
//! A sysroot alone would not do. The loader has the unwinder linked in, and the one that comes
//! with the machine's compiler calls `_dl_find_object`, from glibc 2.35.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::packages;
use crate::shell::{Run, target_dir};

/// The one target that it is for.
pub(super) const TRIPLE: &str = "x86_64-unknown-linux-gnu";

const FROM_CONDA_FORGE: [&str; 2] = ["sysroot_linux-64=2.28", "gcc_impl_linux-64=14"];

/// Has the toolchain, Cargo's files and the prefix.
pub(super) fn folder() -> PathBuf {
    target_dir().join("glibc-2.28")
}

pub(super) fn can_be_had() -> bool {
    is_installed() || installer().is_some()
}

/// Installs it if need be.
pub(super) fn linker() -> Result<PathBuf> {
    if !is_installed() {
        install()?;
    }
    Ok(compiler())
}

fn compiler() -> PathBuf {
    toolchain().join("bin/x86_64-conda-linux-gnu-gcc")
}

fn toolchain() -> PathBuf {
    folder().join("toolchain")
}

/// The file that marks a finished install, and its text. An environment does not survive a move.
fn receipt() -> (PathBuf, String) {
    let text = format!("{} into {}", FROM_CONDA_FORGE.join(" "), toolchain().display());
    (toolchain().join("installed.txt"), text)
}

fn is_installed() -> bool {
    let (file, expected) = receipt();
    fs::read_to_string(file).is_ok_and(|text| text == expected)
}

fn installer() -> Option<&'static str> {
    let mut installers = ["micromamba", "mamba", "conda"].into_iter();
    installers.find(|name| packages::succeeds(&format!("command -v {name}")))
}

fn install() -> Result<()> {
    let installer = installer()
        .context("a build for glibc 2.28 needs micromamba, mamba or conda on the PATH")?;
    let (file, text) = receipt();
    eprintln!("About to install {text}");
    if toolchain().exists() {
        fs::remove_dir_all(toolchain())?;
    }
    // Read, since our own stdout is for the paths of what was made.
    Command::new(installer)
        .args(["create", "--yes", "--quiet", "--override-channels", "--channel=conda-forge"])
        .arg("--prefix")
        .arg(toolchain())
        .args(FROM_CONDA_FORGE)
        .read()?;
    // This file has the compiler write the toolchain's own folder into all it links, as an RPATH.
    let specs = Command::new(compiler()).arg("-print-file-name=specs").read()?;
    fs::remove_file(specs.trim())?;
    Ok(fs::write(file, text)?)
}
