//! `clmux probe`: the child that the library starts under `CLMUX_PROBE`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clmux_discovery::pipeline::probe_child;

use super::serve;
use crate::os;
use crate::prefix::Prefix;

#[derive(clap::Args)]
pub(crate) struct Args {
    role: String,
    library: PathBuf,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let parent = os::prepare_to_crash()?;
    if let Ok(prefix) = Prefix::locate() {
        serve::open_loader(&prefix.loader());
    }
    // SAFETY: this process exists to run the library's code, and to die of it if need be.
    unsafe { probe_child::serve(&args.role, &args.library, parent) }
}
