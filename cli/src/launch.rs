//! Running another program on our library.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

use crate::prefix::Prefix;

/// `words` as a command that gets the loader of `prefix`.
pub(crate) fn on_our_loader(prefix: &Prefix, words: &[OsString]) -> Result<Command> {
    let (program, arguments) = words.split_first().context("no program is named")?;
    let mut command = Command::new(program);
    command.args(arguments).env("LD_PRELOAD", prefix.loader());
    Ok(command)
}

/// Runs `command` in this process's stead, with its exit status and its signals.
pub(crate) fn hand_over(mut command: Command) -> Result<ExitCode> {
    Err(command.exec()).with_context(|| format!("cannot run {}", command.get_program().display()))
}
