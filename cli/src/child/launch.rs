//! Running another program on our library.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use clmux_discovery::choice::{DeviceChoice, DriverChoice};

use crate::drivers::installed::Program;
use crate::prefix::Prefix;
use crate::{os, text};

// The options of every subcommand that runs a program. A doc comment would become its help.
#[derive(clap::Args)]
pub(crate) struct RunOptions {
    /// The drivers to load, in platform order, as in `pocl,nvidia*` or `!rusticl`
    #[arg(long, value_name = "LIST", value_parser = |list: &str| checked(list, DriverChoice::parse))]
    drivers: Option<String>,
    /// The devices to show, as in `gpu`, `gpu:1`, `gpu:rank`, `*H100*`, `pci:01:00.0` or `!*llvmpipe*`
    #[arg(long, value_name = "LIST", value_parser = |list: &str| checked(list, DeviceChoice::parse))]
    devices: Option<String>,
    /// Try each driver in a child process first, and skip those that crash or hang
    #[arg(long)]
    probe: bool,
}

impl RunOptions {
    /// `words` as a command that gets the loader of `prefix`, with these options in force.
    pub(crate) fn command(&self, prefix: &Prefix, words: &[OsString]) -> Result<Command> {
        let mut command = on_our_loader(prefix, words)?;
        let settings = Program::started_by(words, &prefix.loader()).settings();
        // Whoever mistypes a pattern should hear of it.
        if settings.log.is_none() && (self.drivers.is_some() || self.devices.is_some()) {
            command.env("CLMUX_LOG", "warn");
        } else if settings.log.is_none() {
            settings.complaints.iter().for_each(text::remark);
        }
        command.envs(self.drivers.as_ref().map(|list| ("CLMUX_DRIVERS", list)));
        command.envs(self.devices.as_ref().map(|list| ("CLMUX_DEVICES", list)));
        command.envs(self.probe.then_some(("CLMUX_PROBE", "1")));
        Ok(command)
    }
}

fn checked<T>(list: &str, parse: fn(&str) -> Result<T, &'static str>) -> Result<String, String> {
    if list.split(',').all(|item| item.trim().is_empty()) {
        return Err("expected a pattern, or `all`".into());
    }
    parse(list).map(|_| list.to_owned()).map_err(|expected| format!("expected {expected}"))
}

/// `words` as a command that gets the loader of `prefix`.
pub(crate) fn on_our_loader(prefix: &Prefix, words: &[OsString]) -> Result<Command> {
    let (program, arguments) = words.split_first().context("no program is named")?;
    let mut command = Command::new(program);
    command.args(arguments);
    os::use_loader(&mut command, &prefix.loader())?;
    command.env("CLMUX_KEEP_DRIVERS", "1");
    if let Some(cause) = os::executed(words).and_then(|(file, _)| os::out_of_reach(&file)) {
        text::remark(format_args!("{} does not get clmux's library: {cause}", program.display()));
    }
    if clmux_os::is_privileged() {
        text::remark("the program will be elevated, and so will ignore options and variables");
    }
    Ok(command)
}

/// Runs `command` in this process's stead, with its exit status and its signals.
pub(crate) fn exec(mut command: Command) -> Result<ExitCode> {
    os::exec(&mut command).or_else(|error| {
        text::remark(format_args!("cannot run {}: {error}", command.get_program().display()));
        // As shells do, so that scripts can tell this from the program's own failure.
        Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 }))
    })
}
