//! `clmux run`

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use clap::ValueHint;

use crate::child::launch::{self, RunOptions};
use crate::prefix::Prefix;

/// Run a program on clmux's library, with no install
///
/// The program and its children get clmux's library even if they bring a loader of their own.
/// The exit status and the signals are the program's.
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    options: RunOptions,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_hint = ValueHint::CommandWithArguments)]
    program: Vec<OsString>,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let command = args.options.command(&Prefix::locate()?, &args.program)?;
    launch::exec(command)
}
