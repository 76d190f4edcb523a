//! The subcommands. Each has a file or a folder, with its `Args` and its `run`.

mod check;
mod compile;
mod devices;
mod doctor;
#[cfg(unix)]
mod install;
mod list;
mod manual;
mod register;
mod run;
mod switch;
mod trace;
mod unregister;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
#[cfg(unix)]
use install::uninstall;
use manual::{completions, man};

use crate::child::{probe, serve};
#[cfg(unix)]
use crate::supervisor::rewriter;

const EXAMPLES: &str = "\
Examples:
  clmux doctor                         Find out why a program sees no platform
  clmux run --devices gpu -- clpeak    Show a program the GPUs alone
  clmux disable rusticl                Hide a driver from your programs";

/// Says why an OpenCL driver is missing, and chooses what a program sees
#[derive(Parser)]
#[command(name = "clmux", version, after_help = EXAMPLES)]
enum Command {
    Doctor(doctor::Args),
    Run(run::Args),
    List(list::Args),
    Devices(devices::Args),
    Register(register::Args),
    Unregister(unregister::Args),
    /// Keep programs from loading a driver
    ///
    /// Writes `NAME = false` under [enabled] in clmux.toml, and keeps the rest of that file as it
    /// is. The driver's own files are not touched.
    Disable(switch::Args),
    /// Let programs load a disabled driver again
    ///
    /// Writes `NAME = true` under [enabled] in clmux.toml. Your file beats the system's.
    Enable(switch::Args),
    Trace(trace::Args),
    Check(check::Args),
    Compile(compile::Args),
    #[cfg(unix)]
    Install(install::Args),
    #[cfg(unix)]
    Uninstall(uninstall::Args),
    Completions(completions::Args),
    /// Print the manual page, in roff
    Man,
    #[command(hide = true)]
    Probe(probe::Args),
    #[command(hide = true)]
    Trial(serve::Args),
    #[cfg(unix)]
    #[command(hide = true)]
    Rewrite(rewriter::Args),
}

pub(crate) fn run() -> Result<ExitCode> {
    match Command::parse() {
        Command::Doctor(args) => doctor::run(&args),
        Command::Run(args) => run::run(args),
        Command::List(args) => list::run(&args),
        Command::Devices(args) => devices::run(&args),
        Command::Register(args) => register::run(&args),
        Command::Unregister(args) => unregister::run(&args),
        Command::Disable(args) => switch::run(&args, false),
        Command::Enable(args) => switch::run(&args, true),
        Command::Trace(args) => trace::run(args),
        Command::Check(args) => check::run(args),
        Command::Compile(args) => compile::run(args),
        #[cfg(unix)]
        Command::Install(args) => install::run(&args),
        #[cfg(unix)]
        Command::Uninstall(args) => uninstall::run(&args),
        Command::Completions(args) => completions::run(&args, public_interface()),
        Command::Man => man::run(public_interface()),
        Command::Probe(args) => probe::run(&args),
        Command::Trial(args) => serve::run(&args),
        #[cfg(unix)]
        Command::Rewrite(args) => rewriter::run(args),
    }
}

/// The command as users know it, without the subcommands that it runs for itself.
fn public_interface() -> clap::Command {
    let whole = <Command as clap::CommandFactory>::command();
    clap::Command::new("clmux")
        .version(env!("CARGO_PKG_VERSION"))
        .about(whole.get_about().cloned().unwrap_or_default())
        .subcommand_required(true)
        .subcommands(whole.get_subcommands().filter(|command| !command.is_hide_set()).cloned())
}
