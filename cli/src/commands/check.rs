//! `clmux check`

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::ValueHint;
use clmux_check_rules::{JSON_HEAD, Rule, RuleSet, begins_text};

use crate::child::launch::RunOptions;
use crate::prefix::Prefix;
use crate::supervisor::{Format, Tool};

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
    // A layer that does not start would let every mistake pass.
    let inherited = std::env::var_os("CLMUX_CHECK_DISABLE").unwrap_or_default();
    let disabled = format!("{},{}", inherited.display(), args.disable.join(","));
    RuleSet::parse(&disabled).map_err(|reason| anyhow::anyhow!("CLMUX_CHECK_DISABLE: {reason}"))?;
    command.env("CLMUX_CHECK_DISABLE", disabled.trim_matches(','));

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
    let outputs = vec![(text, args.output), (json, args.json)];
    let (name, participle, error_code) = ("check", "checked", args.error_exitcode);
    Tool { name, participle, error_code }.run(&prefix, command, outputs)
}

fn list_rules() -> Result<ExitCode> {
    let mut out = io::stdout().lock();
    for rule in Rule::all() {
        writeln!(out, "{:21} {:8} {}", rule.name(), rule.severity().name(), rule.summary())?;
    }
    Ok(ExitCode::SUCCESS)
}
