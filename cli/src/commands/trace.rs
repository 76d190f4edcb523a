//! `clmux trace`

use std::env;
use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use crate::child::launch;
use crate::os;
use crate::prefix::Prefix;

/// Show a program's OpenCL calls, failures, times and leaks
#[derive(clap::Args)]
#[command(
    after_help = "Modes can be combined. Functions fetched by extension address are not traced."
)]
pub(crate) struct Args {
    /// Print a line for each call (the default)
    #[arg(long)]
    calls: bool,
    /// Print the calls that fail, and the log of a failed build
    #[arg(long)]
    errors: bool,
    /// At exit, print counts and times for each function and kernel
    #[arg(long)]
    summary: bool,
    /// At exit, print the objects that were never released
    #[arg(long)]
    leaks: bool,
    /// Write host calls, kernels and transfers to a file that Perfetto opens
    #[arg(long, value_name = "FILE.json")]
    timeline: Option<PathBuf>,
    /// Print to this file instead of stderr
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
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
    let layer = prefix.libraries().join(format!("{DLL_PREFIX}clmux_trace{DLL_SUFFIX}"));
    ensure!(layer.is_file(), "{} is missing", layer.display());

    let mut command = launch::on_our_loader(&prefix, &args.program)?;
    command.env("OPENCL_LAYERS", layers_ending_with(layer)?).env("CLMUX_TRACE", args.modes());
    if args.leaks {
        // Layers then stay hooked to the end, so that even the last destructor's release is seen.
        command.env("OCL_ICD_FORCE_LEGACY_TERMINATION", "1");
    }

    let text = args.output.as_deref().map(|path| Output::open(path, check_text)).transpose()?;
    let timeline =
        args.timeline.as_deref().map(|path| Output::open(path, check_timeline)).transpose()?;
    if let (Some(text), Some(timeline)) = (&text, &timeline) {
        let is_same = fs::canonicalize(&text.path).ok() == fs::canonicalize(&timeline.path).ok();
        ensure!(!is_same, "the text and the timeline cannot both go to {}", text.path.display());
    }
    // Only now, so that a refusal empties nothing.
    for (variable, output) in [("CLMUX_TRACE_FILE", &text), ("CLMUX_TRACE_TIMELINE", &timeline)] {
        match output {
            Some(output) => command.env(variable, output.emptied()?),
            None => command.env_remove(variable),
        };
    }
    launch::exec(command)
}

/// The user's layers and then ours, nearest the program, where it sees the calls as they are made.
fn layers_ending_with(ours: PathBuf) -> Result<OsString> {
    let given = env::var_os("OPENCL_LAYERS").unwrap_or_default();
    let mut layers: Vec<_> = env::split_paths(&given).collect();
    layers.retain(|layer| layer.file_name().is_some_and(|name| Some(name) != ours.file_name()));
    layers.push(ours);
    env::join_paths(layers).context("the trace layer's path cannot be put in OPENCL_LAYERS")
}

/// A file that the layer, in each traced process, will append to.
struct Output {
    /// Absolute, since the program may change its folder.
    path: PathBuf,
}

impl Output {
    fn open(path: &Path, check: fn(&Path) -> Result<()>) -> Result<Self> {
        check(path).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self { path: path::absolute(path)? })
    }

    fn emptied(&self) -> Result<&Path> {
        if self.path.is_file() && !os::names_a_descriptor(&self.path) {
            File::create(&self.path)
                .with_context(|| format!("cannot write {}", self.path.display()))?;
        }
        Ok(&self.path)
    }
}

fn check_text(path: &Path) -> Result<()> {
    // To open and close a named pipe would tell its reader that the trace has ended.
    #[cfg(unix)]
    if fs::metadata(path)
        .is_ok_and(|file| std::os::unix::fs::FileTypeExt::is_fifo(&file.file_type()))
    {
        return Ok(());
    }
    if path.is_file() && !os::names_a_descriptor(path) {
        let start = start_of(File::open(path)?)?;
        let is_program = ["\x7fELF", "MZ", "#!"].iter().any(|it| start.starts_with(it.as_bytes()));
        ensure!(!is_program, "it is a program");
    }
    // A device that takes nothing refuses even this.
    _ = File::options().append(true).create(true).open(path)?.write(&[])?;
    Ok(())
}

fn check_timeline(path: &Path) -> Result<()> {
    let file = File::options().read(true).append(true).create(true).open(path)?;
    ensure!(file.metadata()?.is_file(), "a timeline needs a regular file");
    let is_json = matches!(start_of(file)?.trim_ascii_start(), [] | [b'{' | b'[', ..]);
    ensure!(is_json, "it holds something other than a timeline");
    Ok(())
}

/// With an output's name forgotten, as in `-o ./program input`, this is the program.
fn start_of(file: File) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    file.take(64).read_to_end(&mut start)?;
    Ok(start)
}
