//! The `clmux` command. Each subcommand has a file, with its `Args` and its `run`.

mod compile;
mod launch;
mod prefix;
mod probe;
mod run;
mod trace;

use std::process::ExitCode;

use clap::Parser;

/// Says why an OpenCL driver is missing, and chooses what a program sees
#[derive(Parser)]
#[command(name = "clmux", version)]
enum Command {
    Run(run::Args),
    Trace(trace::Args),
    Compile(compile::Args),
    #[command(hide = true)]
    Probe(probe::Args),
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Run(args) => run::run(args),
        Command::Trace(args) => trace::run(args),
        Command::Compile(args) => compile::run(args),
        Command::Probe(args) => probe::run(&args),
    };
    result.unwrap_or_else(|error| {
        eprintln!("clmux: {error:#}");
        ExitCode::FAILURE
    })
}
