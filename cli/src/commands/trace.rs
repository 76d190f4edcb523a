//! `clmux trace`

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::ValueHint;

use crate::child::launch::RunOptions;
use crate::child::output::Outputs;
use crate::child::supervisor::Layer;
use crate::prefix::Prefix;
use crate::text;

/// Show a program's OpenCL calls, failures, times and leaks
#[derive(clap::Args)]
#[command(
    after_help = "Modes can be combined. In a file's name, %p becomes the process and %r its MPI rank."
)]
pub(crate) struct Args {
    /// Print a line for each call (the default)
    #[arg(long)]
    calls: bool,
    /// Print the calls that fail, where they were made, and the log of a failed build
    #[arg(long)]
    errors: bool,
    /// At the end, print counts and times for each function, kernel and transfer
    #[arg(long)]
    summary: bool,
    /// At the end, print the objects that were never released, by where they were made
    #[arg(long)]
    leaks: bool,
    /// Write host calls, kernels and transfers to a file that Perfetto opens
    #[arg(long, value_name = "FILE.json")]
    timeline: Option<PathBuf>,
    /// Print to this file instead of stderr
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Exit with this status if the chosen modes show a failure or a leak
    #[arg(long, value_name = "N")]
    error_exitcode: Option<u8>,
    #[command(flatten)]
    options: RunOptions,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_hint = ValueHint::CommandWithArguments)]
    program: Vec<OsString>,
}

impl Args {
    /// The value of `CLMUX_TRACE`.
    fn modes(&self) -> String {
        let modes = [
            ("calls", self.calls),
            ("errors", self.errors),
            ("summary", self.summary),
            ("leaks", self.leaks),
            ("timeline", self.timeline.is_some()),
        ];
        let chosen: Vec<_> =
            modes.into_iter().filter_map(|(mode, on)| on.then_some(mode)).collect();
        if chosen.is_empty() { "calls".into() } else { chosen.join(",") }
    }
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let prefix = Prefix::locate()?;
    let layer = Layer::find(&prefix, "trace")?;
    let mut command = args.options.command(&prefix, &args.program)?;
    command.env("CLMUX_TRACE", args.modes());

    let text = ("CLMUX_TRACE_FILE", args.output.as_deref());
    let timeline = ("CLMUX_TRACE_TIMELINE", args.timeline.as_deref());
    let _outputs = Outputs::claim(&mut command, text, timeline, "timeline")?;
    let ending = layer.supervise(command)?;
    if ending.was_unseen {
        text::remark(
            "nothing was traced: the program did not start OpenCL, or not on a loader that took the layer",
        );
    }
    Ok(ending.exit(args.error_exitcode))
}
