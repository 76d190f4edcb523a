//! Running another program on our library.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

use crate::prefix::Prefix;
use crate::{os, text};

/// `words` as a command that gets the loader of `prefix`.
pub(crate) fn on_our_loader(prefix: &Prefix, words: &[OsString]) -> Result<Command> {
    let (program, arguments) = words.split_first().context("no program is named")?;
    let mut command = Command::new(program);
    command.args(arguments);
    os::impose_loader(&mut command, &prefix.loader())?;
    if clmux_icd::os::is_privileged() {
        text::remark("the program will be elevated, and so will ignore options and variables");
    }
    Ok(command)
}

/// Runs `command` in this process's stead, with its exit status and its signals.
pub(crate) fn hand_over(mut command: Command) -> Result<ExitCode> {
    os::hand_over(&mut command).or_else(|error| {
        text::remark(format_args!("cannot run {}: {error}", command.get_program().display()));
        // As shells do, so that scripts can tell this from the program's own failure.
        Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 }))
    })
}
