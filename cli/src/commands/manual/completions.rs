//! `clmux completions`

use std::process::ExitCode;

use anyhow::Result;
use clap_complete::Shell;

use crate::text;

/// Print a script that teaches a shell to complete clmux's arguments
///
/// For bash, save it as ~/.local/share/bash-completion/completions/clmux.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The shell that is to read the script
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub(crate) fn run(args: &Args, mut interface: clap::Command) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut interface, "clmux", &mut script);
    text::print(&String::from_utf8_lossy(&script))?;
    Ok(ExitCode::SUCCESS)
}
