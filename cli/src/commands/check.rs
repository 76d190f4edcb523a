//! `clmux check`

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{self, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, anyhow};
use clap::ValueHint;
use clmux_check_rules::{Closing, JSON_HEAD, Letter, Rule, RuleSet, Suppression, begins_text};
use clmux_os::mailbox;

use crate::child::launch::RunOptions;
use crate::prefix::Prefix;
use crate::supervisor::{Ending, Format, LastWord, Tool};

/// The variables that turn off the caches of pyopencl and OpenCV. A binary hides its kernels'
/// source, so a second run would be checked less than the first.
const NO_CACHES: [(&str, &str); 2] =
    [("PYOPENCL_NO_CACHE", "1"), ("OPENCV_OPENCL_CACHE_ENABLE", "0")];

/// Find a program's OpenCL mistakes on the real device, and name their lines
#[derive(clap::Args)]
#[command(after_help = "In a file's name, %p becomes the process and %r its MPI rank.")]
pub(crate) struct Args {
    /// Print to this file instead of stderr
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Also write the findings to this file, as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Exit with this status if there is an error, or no verdict; warnings do not count
    #[arg(long, value_name = "N")]
    error_exitcode: Option<u8>,
    /// Turn these rules off, as in `possible-race,kernel-limit`
    #[arg(long, value_name = "RULES", value_parser = |list: &str| RuleSet::parse(list).map(|_| list.to_owned()))]
    disable: Vec<String>,
    /// Silence and count the findings that this file lists, in lines such as `possible-race kernel=blur`
    #[arg(long, value_name = "FILE")]
    suppressions: Vec<PathBuf>,
    /// Wait after each launch, so that a fault or a crash names the very one
    #[arg(long)]
    sync: bool,
    /// Stop at each new finding, for a program that runs in a debugger
    #[arg(long = "break")]
    breaks: bool,
    /// Also print `query-unknown` and `kernel-limit`, which are otherwise only counted
    #[arg(long)]
    verbose: bool,
    /// Name the first launch and line that store a NaN or an infinity
    #[arg(long)]
    nan: bool,
    /// List the rules, and run nothing
    #[arg(long, exclusive = true)]
    rules: bool,
    #[command(flatten)]
    options: RunOptions,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_hint = ValueHint::CommandWithArguments)]
    program: Vec<OsString>,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    if args.rules {
        return list_rules();
    }
    let prefix = Prefix::locate()?;
    let mut command = args.options.command(&prefix, &args.program)?;
    args.set_variables(&mut command)?;

    let text = Format {
        variable: "CLMUX_CHECK_FILE",
        noun: "the checker's text",
        begins_with: begins_text,
        is_edited: false,
        blank: String::new(),
    };
    let json = Format {
        variable: "CLMUX_CHECK_JSON",
        noun: "a list of findings",
        begins_with: |line| line.starts_with(JSON_HEAD),
        is_edited: true,
        blank: format!("{JSON_HEAD}\n]}}\n"),
    };
    let has_file = args.output.is_some();
    let outputs = vec![(text, args.output), (json, args.json)];
    let (name, participle, error_code) = ("check", "checked", args.error_exitcode);
    Tool { name, participle, error_code }.run(&prefix, command, outputs, |it| sum_up(it, has_file))
}

impl Args {
    /// What the layer would refuse is refused here, since it would then let every mistake pass.
    fn set_variables(&self, command: &mut Command) -> Result<()> {
        let inherited = env::var_os("CLMUX_CHECK_DISABLE").unwrap_or_default();
        let disabled = format!("{},{}", inherited.display(), self.disable.join(","));
        RuleSet::parse(&disabled).map_err(|reason| anyhow!("CLMUX_CHECK_DISABLE: {reason}"))?;
        command.env("CLMUX_CHECK_DISABLE", disabled.trim_matches(','));

        let inherited = env::var_os("CLMUX_CHECK_SUPPRESSIONS").unwrap_or_default();
        let inherited = env::split_paths(&inherited).filter(|file| !file.as_os_str().is_empty());
        let mut files = Vec::new();
        for file in inherited.chain(self.suppressions.iter().cloned()) {
            Suppression::read_all(&file).map_err(anyhow::Error::msg)?;
            files.push(path::absolute(file)?);
        }
        let files =
            env::join_paths(files).context("a file of suppressions needs a plainer path")?;
        command.env("CLMUX_CHECK_SUPPRESSIONS", files);

        let switches = [
            ("CLMUX_CHECK_SYNC", self.sync),
            ("CLMUX_CHECK_BREAK", self.breaks),
            ("CLMUX_CHECK_VERBOSE", self.verbose),
            ("CLMUX_CHECK_NAN", self.nan),
        ];
        command.envs(switches.into_iter().filter(|(_, is_on)| *is_on).map(|(name, _)| (name, "1")));
        command.envs(NO_CACHES.into_iter().filter(|(name, _)| env::var_os(name).is_none()));
        command
            .env(mailbox::STDERR_VARIABLE, mailbox::stderr_identity().unwrap_or("unknown".into()));
        Ok(())
    }
}

/// What the user has not been shown, the counts, and the verdict on all processes.
fn sum_up(ending: Ending<'_>, has_file: bool) -> LastWord {
    const START: &str = Closing::PREFIX;
    let mut closing = Closing::default();
    for letter in ending.letters.into_iter().filter_map(Letter::from_line) {
        closing.add(letter);
    }
    if !closing.has_device && closing.is_empty() {
        return LastWord::Idle("no process got an OpenCL device");
    }
    let mut text = String::new();
    if !closing.unshown.is_empty() {
        text += &format!("{START}this went to a stderr that was captured:\n{}", closing.unshown);
    }
    if !has_file {
        text += &closing.repeats(START);
    }
    text += &closing.counts(START);
    let (verdict, processes) = (closing.verdict(), ending.processes);
    let noun = if processes == 1 { "process" } else { "processes" };
    let doubt = ending.doubt.map(|reason| format!(", but {reason}")).unwrap_or_default();
    text += &format!("{START}{verdict} in {processes} {noun}{doubt}\n");
    LastWord::Text(text)
}

fn list_rules() -> Result<ExitCode> {
    let mut out = io::stdout().lock();
    for rule in Rule::all() {
        writeln!(out, "{:21} {:8} {}", rule.name(), rule.severity().name(), rule.summary())?;
    }
    Ok(ExitCode::SUCCESS)
}
