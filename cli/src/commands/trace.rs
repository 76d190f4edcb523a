//! `clmux trace`

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::ValueHint;

use crate::child::launch::RunOptions;
use crate::prefix::Prefix;
use crate::supervisor::{Format, LastWord, Tool};

/// As the layer writes it.
const JSON_HEAD: &str = r#"{"format":"clmux summary","version":1,"processes":["#;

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
    /// At the end, print where the time went, and what could save some
    #[arg(long)]
    summary: bool,
    /// Write the summary to this file as JSON too (implies --summary)
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// At the end, print the objects that were never released, by where they were made
    #[arg(long)]
    leaks: bool,
    /// Write host calls, kernels and transfers to a file that Perfetto opens
    #[arg(long, value_name = "FILE.json")]
    timeline: Option<PathBuf>,
    /// Print to this file instead of stderr
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Exit with this status if the chosen modes show a failure or a leak, or there is no verdict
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
            ("summary", self.summary || self.json.is_some()),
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
    let mut command = args.options.command(&prefix, &args.program)?;
    command.env("CLMUX_TRACE", args.modes());

    let text = Format {
        variable: "CLMUX_TRACE_FILE",
        noun: "a trace",
        begins_with: begins_text,
        is_edited: false,
        blank: String::new(),
    };
    let timeline = Format {
        variable: "CLMUX_TRACE_TIMELINE",
        noun: "a timeline",
        begins_with: |line| line.starts_with(r#"{"otherData":{"format":"clmux trace","#),
        is_edited: true,
        blank: String::new(),
    };
    let json = Format {
        variable: "CLMUX_TRACE_JSON",
        noun: "a summary",
        begins_with: |line| line.starts_with(JSON_HEAD),
        is_edited: true,
        blank: format!("{JSON_HEAD}\n]}}\n"),
    };
    let outputs = vec![(text, args.output), (timeline, args.timeline), (json, args.json)];
    let (name, participle, error_code) = ("trace", "traced", args.error_exitcode);
    Tool { name, participle, error_code }
        .run(&prefix, command, outputs, |_| LastWord::Text(String::new()))
}

/// Whether this is a call, as in `[41 t1] clFinish(`, or a report's title, as in `[41] summary: `.
fn begins_text(line: &str) -> bool {
    const TITLES: [&str; 4] = ["summary: ", "leaks: ", "ended with ", "no device time "];
    let Some((who, rest)) = line.strip_prefix('[').and_then(|line| line.split_once("] ")) else {
        return false;
    };
    let is_number = |text: &str| text.parse::<u32>().is_ok();
    match who.split_once(" t") {
        Some((process, thread)) => {
            is_number(process) && is_number(thread) && rest.starts_with("cl")
        }
        None => is_number(who) && TITLES.iter().any(|title| rest.starts_with(title)),
    }
}
