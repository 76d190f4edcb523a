//! `cargo xtask demo`

use std::process::Command;

use anyhow::{Result, ensure};

use crate::dist;
use crate::packages::{self, CLINFO, POCL};
use crate::shell::{Run, target_dir};

pub(crate) fn run() -> Result<()> {
    packages::ensure(&[CLINFO, POCL])?;
    let lib = dist::with_quick_command()?.join("lib");
    let through_clmux = |command: &mut Command| command.env("LD_LIBRARY_PATH", &lib).read();

    println!("\n$ LD_LIBRARY_PATH={} clinfo   # in part", lib.display());
    let info = through_clmux(&mut Command::new("clinfo"))?;
    let (devices, loader) = info.split_once("ICD loader properties").unwrap_or_default();
    let devices = devices.split("NULL platform behavior").next().unwrap_or_default();
    let names = devices.lines().filter(|line| line.starts_with("  Device Name "));
    names.chain(loader.lines().skip(1)).for_each(|line| println!("{line}"));
    ensure!(loader.contains("clmux"), "clinfo was not given our library");

    println!("\n$ LD_LIBRARY_PATH={} run-kernel", lib.display());
    let results = through_clmux(&mut Command::new(target_dir().join("debug/run-kernel")))?;
    print!("{results}");
    ensure!(results.starts_with("loader: clmux\n"), "the client was not given our library");
    Ok(())
}
