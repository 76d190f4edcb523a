//! `clmux compile`: OpenCL C to SPIR-V, through Intel's offline compiler.

mod build;
mod output;
mod query;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use query::Query;

/// Compile OpenCL C to SPIR-V with no device present, or ask what the compiler supports
#[derive(clap::Args)]
#[command(
    override_usage = "clmux compile FILE.cl -o FILE.spv [--device NAME...] [-- BUILD_OPTION...]\n       \
        clmux compile --query TOPIC [--device NAME...] [--json]\n       \
        clmux compile [--query TOPIC] --has NAME [--device NAME...]",
    after_help = "The compiler is Intel's ocloc library. Debian 12 has it in intel-opencl-icd, \
        Debian 13 has no package of it, and later releases need intel-ocloc as well. If it is \
        missing, `clmux doctor` says what to install on this system."
)]
pub(crate) struct Args {
    /// The OpenCL C source
    #[arg(value_name = "FILE.cl", required_unless_present_any = ["query", "has", "devices"])]
    #[arg(conflicts_with_all = ["query", "has", "json"])]
    source: Option<PathBuf>,
    /// Where to write the SPIR-V, or - for stdout; a failed build leaves a file as it was
    #[arg(short, long, value_name = "FILE.spv", required_unless_present_any = ["query", "has"])]
    #[arg(conflicts_with_all = ["query", "has", "json"])]
    output: Option<PathBuf>,
    /// An Intel GPU, such as tgllp or pvc, whose extensions and features may be used
    #[arg(long = "device", value_name = "NAME", value_delimiter = ',', value_parser = name)]
    #[arg(num_args = 1..)]
    devices: Vec<String>,
    /// Print what the compiler supports
    #[arg(long, value_name = "TOPIC", ignore_case = true)]
    query: Option<Query>,
    /// Print the answer as JSON
    #[arg(long, conflicts_with = "has")]
    json: bool,
    /// Exit with 0 if the compiler has this extension or feature, 1 if not, 2 if it cannot say
    #[arg(long, value_name = "NAME", value_parser = name)]
    has: Option<String>,
    /// Options as for clBuildProgram, such as -DN=4, -I DIR or -cl-std=CL2.0
    #[arg(last = true, value_name = "BUILD_OPTION", conflicts_with_all = ["query", "has"])]
    options: Vec<String>,
}

fn name(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned()).filter(|name| !name.is_empty()).ok_or("the name is empty")
}

pub(crate) fn run(mut args: Args) -> Result<ExitCode> {
    if let Some(name) = &args.has {
        // As with grep, a script can tell "no" from a failure.
        return Ok(query::has(args.query, name, &args.devices).map_or_else(
            |error| {
                eprintln!("clmux: {error:#}");
                ExitCode::from(2)
            },
            |found| if found { ExitCode::SUCCESS } else { ExitCode::FAILURE },
        ));
    }
    match (args.query, &args.output) {
        (Some(query), _) => query::print(query, &args.devices, args.json)?,
        (None, Some(target)) => {
            // In `--device skl k.cl`, clap takes the source for one more device.
            let has_spare = args.devices.len() > 1;
            let source = args.source.or_else(|| args.devices.pop_if(|_| has_spare).map(Into::into));
            let source = &source.context("no source file is named")?;
            output::refuse_to_replace(source, target)?;
            output::write(target, &build::spirv(source, &args.devices, &args.options)?)?;
        }
        (None, None) => unreachable!("clap requires a query or an output"),
    }
    Ok(ExitCode::SUCCESS)
}
