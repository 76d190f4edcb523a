//! `clmux check`

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::ValueHint;
use clmux_check_rules::{JSON_HEAD, Rule, RuleSet};

use crate::child::launch::RunOptions;
use crate::child::output::Outputs;
use crate::child::supervisor::Layer;
use crate::prefix::Prefix;
use crate::text;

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
    /// Exit with this status if there is an error; warnings do not count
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
    let layer = Layer::find(&prefix, "check")?;
    let mut command = args.options.command(&prefix, &args.program)?;
    // A layer that does not start would let every mistake pass.
    let inherited = std::env::var_os("CLMUX_CHECK_DISABLE").unwrap_or_default();
    let disabled = format!("{},{}", inherited.display(), args.disable.join(","));
    RuleSet::parse(&disabled).map_err(|reason| anyhow::anyhow!("CLMUX_CHECK_DISABLE: {reason}"))?;
    command.env("CLMUX_CHECK_DISABLE", disabled.trim_matches(','));

    let text = ("CLMUX_CHECK_FILE", args.output.as_deref());
    let json = ("CLMUX_CHECK_JSON", args.json.as_deref());
    let _outputs = Outputs::claim(&mut command, text, json, "list of findings")?;
    let ending = layer.supervise(command)?;
    if ending.was_unseen {
        text::remark(
            "nothing was checked: the program did not start OpenCL, or not on a loader that took the layer",
        );
    }
    // Whoever reads the file next expects JSON, even if no process has written any.
    let json = args.json.map(|pattern| clmux_os::expand_file_name(&pattern, 0));
    if let Some(path) = json.filter(|path| fs::metadata(path).is_ok_and(|file| file.len() == 0)) {
        fs::write(path, format!("{JSON_HEAD}\n]}}\n"))?;
    }
    Ok(ending.exit(args.error_exitcode))
}

fn list_rules() -> Result<ExitCode> {
    let mut out = io::stdout().lock();
    for rule in Rule::all() {
        writeln!(out, "{:21} {:8} {}", rule.name(), rule.severity().name(), rule.summary())?;
    }
    Ok(ExitCode::SUCCESS)
}
