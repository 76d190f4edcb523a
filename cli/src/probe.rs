//! `clmux probe`: the child that the library starts under `CLMUX_PROBE`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::prefix::Prefix;
use crate::{os, trial};

#[derive(clap::Args)]
pub(crate) struct Args {
    role: String,
    library: PathBuf,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let parent = os::prepare_to_crash()?;
    if let Ok(prefix) = Prefix::locate() {
        trial::stand_in_for_a_program(&prefix.loader());
    }
    // SAFETY: this process exists to run the library's code, and to die of it if need be.
    unsafe { clmux_icd::probe::serve(&args.role, &args.library, parent) }
}
