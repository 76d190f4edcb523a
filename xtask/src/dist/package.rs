//! Making the packages, in `target/packages`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use clmux_pack::Layout;
use tempfile::TempDir;

use super::built::Built;
use super::deb;
use crate::packages::{self, DPKG_DEV};
use crate::shell::{Run, target_dir};

/// Prints the path of each file that it makes.
pub(super) fn make_all(built: &Built) -> Result<()> {
    let folder = target_dir().join("packages");
    fs::create_dir_all(&folder)?;
    publish(&folder, |scratch| tarball(built, scratch))?;
    if built.is_native && packages::succeeds("command -v dpkg") {
        packages::ensure(&[DPKG_DEV])?;
        remove_other_debs(&folder, &publish(&folder, |scratch| deb::make(built, scratch))?)?;
    }
    Ok(())
}

/// Has `make` work in a folder of its own, and moves the finished file to `folder`.
fn publish(folder: &Path, make: impl FnOnce(&Path) -> Result<PathBuf>) -> Result<PathBuf> {
    let scratch = TempDir::new_in(folder)?;
    let made = make(scratch.path())?;
    let package = folder.join(made.file_name().unwrap_or_default());
    fs::rename(made, &package)?;
    println!("{}", package.display());
    Ok(package)
}

/// So that `apt install ./target/packages/clmux_*.deb` names one version.
fn remove_other_debs(folder: &Path, kept: &Path) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with("clmux_") && name.ends_with(".deb") && entry.path() != kept {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

fn tarball(built: &Built, scratch: &Path) -> Result<PathBuf> {
    let name = format!("clmux-{}-{}", env!("CARGO_PKG_VERSION"), built.triple);
    built.stage(&Layout::of(&built.triple), &scratch.join(&name))?;
    let tarball = scratch.join(format!("{name}.tar.gz"));
    let mut tar = Command::new("tar");
    tar.current_dir(scratch).args(["--owner=0", "--group=0", "--numeric-owner", "--mode=go=u-w"]);
    tar.arg("-czf").arg(&tarball).arg(name).run()?;
    Ok(tarball)
}
