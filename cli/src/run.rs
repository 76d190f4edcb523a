//! `clmux run`

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::ValueHint;
use clmux_icd::choice::{DeviceChoice, DriverChoice};

use crate::prefix::Prefix;
use crate::{installed, launch};

/// Run a program on clmux's library, with no install
///
/// The program and its children get clmux's library even if they bring a loader of their own.
/// The exit status and the signals are the program's.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The drivers to load, in platform order, as in `pocl,nvidia*` or `!rusticl`
    #[arg(long, value_name = "LIST", value_parser = |list: &str| checked(list, DriverChoice::parse))]
    drivers: Option<String>,
    /// The devices to show, as in `gpu`, `gpu:1`, `*H100*` or `!*llvmpipe*`
    #[arg(long, value_name = "LIST", value_parser = |list: &str| checked(list, DeviceChoice::parse))]
    devices: Option<String>,
    /// Try each driver in a child process first, and skip those that crash or hang
    #[arg(long)]
    probe: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_hint = ValueHint::CommandWithArguments)]
    program: Vec<OsString>,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let mut command = launch::on_our_loader(&Prefix::locate()?, &args.program)?;
    let chooses = args.drivers.is_some() || args.devices.is_some();
    // Whoever mistypes a pattern should hear of it.
    if chooses && installed::settings_of(Some(Path::new(command.get_program()))).log.is_none() {
        command.env("CLMUX_LOG", "warn");
    }
    command.envs(args.drivers.map(|list| ("CLMUX_DRIVERS", list)));
    command.envs(args.devices.map(|list| ("CLMUX_DEVICES", list)));
    command.envs(args.probe.then_some(("CLMUX_PROBE", "1")));
    launch::hand_over(command)
}

fn checked<T>(list: &str, parse: fn(&str) -> Result<T, &'static str>) -> Result<String, String> {
    if list.split(',').all(|item| item.trim().is_empty()) {
        return Err("expected a pattern, or `all`".into());
    }
    parse(list).map(|_| list.to_owned()).map_err(|expected| format!("expected {expected}"))
}
