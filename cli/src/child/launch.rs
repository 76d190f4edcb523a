//! Running another program on our library.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path;
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Context, Result};
use clap::ValueHint;
use clap::builder::{OsStringValueParser, TypedValueParser};
use clmux_discovery::choice::{DeviceChoice, DriverChoice};
use clmux_discovery::settings::Control;
use clmux_os::StandIn;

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
    /// With `sleep`, wait for the device without spinning a CPU core
    #[arg(long, value_name = "HOW", value_parser = control("CLMUX_WAIT"))]
    wait: Option<Given>,
    /// Add these options to every build and compile, as in `-cl-std=CL1.2`
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true, value_parser = control("CLMUX_BUILD_OPTIONS"))]
    build_options: Option<Given>,
    /// Save each program's source in this folder, and build those that you have edited there
    #[arg(long, value_name = "FOLDER", value_hint = ValueHint::DirPath, value_parser = control("CLMUX_KERNELS"))]
    kernels: Option<Given>,
    /// Present the chosen devices as `gpu`, `cpu` or `accelerator`
    #[arg(long, value_name = "TYPE", value_parser = control("CLMUX_DEVICE_TYPE"))]
    device_type: Option<Given>,
    /// Take these out of the lists of extensions, as in `cl_khr_fp16,*_gl_*`
    #[arg(long, value_name = "PATTERNS", value_parser = control("CLMUX_HIDE_EXTENSIONS"))]
    hide_extensions: Option<Given>,
}

/// A control's variable, and the value for it.
type Given = (&'static str, OsString);

impl RunOptions {
    /// `words` as a command that gets the loader of `prefix`, with these options in force.
    pub(crate) fn command(&self, prefix: &Prefix, words: &[OsString]) -> Result<Command> {
        let mut command = on_our_loader(prefix, words)?;
        let settings = Program::started_by(words, &prefix.loader()).settings();
        let controls = [
            &self.wait,
            &self.build_options,
            &self.kernels,
            &self.device_type,
            &self.hide_extensions,
        ];
        let controls = Vec::from_iter(controls.into_iter().flatten().cloned());
        let chooses = self.drivers.is_some() || self.devices.is_some();
        // Whoever mistypes a pattern should hear of it, as of an edited kernel or a missing layer.
        if settings.log.is_none()
            && (chooses || !controls.is_empty() || !settings.controls.is_empty())
        {
            command.env("CLMUX_LOG", "warn");
        } else if settings.log.is_none() {
            settings.complaints.iter().for_each(text::remark);
        }
        command.envs(self.drivers.as_ref().map(|list| ("CLMUX_DRIVERS", list)));
        command.envs(self.devices.as_ref().map(|list| ("CLMUX_DEVICES", list)));
        command.envs(self.probe.then_some(("CLMUX_PROBE", "1")));
        command.envs(controls);
        Ok(command)
    }
}

fn checked<T>(list: &str, parse: fn(&str) -> Result<T, &'static str>) -> Result<String, String> {
    if list.split(',').all(|item| item.trim().is_empty()) {
        return Err("expected a pattern, or `all`".into());
    }
    parse(list).map(|_| list.to_owned()).map_err(|expected| format!("expected {expected}"))
}

fn control(variable: &'static str) -> impl TypedValueParser<Value = Given> {
    OsStringValueParser::new().try_map(move |text| match Control::parse(variable, &text) {
        Err(expected) => Err(format!("expected {expected}")),
        Ok(None) => Ok((variable, "off".into())),
        // The program's children may start in other directories.
        Ok(Some(Control { value, .. })) if variable == "CLMUX_KERNELS" => {
            Ok((variable, path::absolute(value).map_err(|error| error.to_string())?.into()))
        }
        Ok(Some(Control { value, .. })) => Ok((variable, value)),
    })
}

/// `words` as a command that gets the loader of `prefix`.
pub(crate) fn on_our_loader(prefix: &Prefix, words: &[OsString]) -> Result<Command> {
    let (program, arguments) = words.split_first().context("no program is named")?;
    let mut command = Command::new(program);
    command.args(arguments);
    os::use_loader(&mut command, &prefix.loader())?;
    command.env("CLMUX_KEEP_DRIVERS", "1");
    if let Some(cause) =
        os::executed(words).and_then(|(file, words)| os::out_of_reach(&file, &words))
    {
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

/// Runs `command` to its end, with its signals, and goes on. Ctrl-C so ends the program alone. If
/// this process is told to end meanwhile, it drops `cleared` after the program's end, and follows.
pub(crate) fn outlive<T>(command: &mut Command, cleared: T) -> io::Result<(ExitStatus, T)> {
    // SAFETY: the command has started no thread.
    let mut program = unsafe { StandIn::start(command, os::exec) }?;
    let status = program.wait()?;
    if let Some(ending) = program.step_down() {
        drop(cleared);
        clmux_os::end_as(ending);
    }
    Ok((status, cleared))
}
