//! `clmux run`

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;

use crate::launch;
use crate::prefix::Prefix;

/// Run a program on clmux's library, with no install
#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(required = true, trailing_var_arg = true)]
    program: Vec<OsString>,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    launch::hand_over(launch::on_our_loader(&Prefix::locate()?, &args.program)?)
}
