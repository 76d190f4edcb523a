//! `clmux probe`: the child that the library starts under `CLMUX_PROBE`.

use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Args {
    role: String,
    library: PathBuf,
}

pub(crate) fn run(args: &Args) -> ! {
    // SAFETY: this process exists to run the library's code, and to die of it if need be.
    unsafe { clmux_icd::probe::serve(&args.role, &args.library) }
}
