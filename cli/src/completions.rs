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

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    text::print(&script(args.shell))?;
    Ok(ExitCode::SUCCESS)
}

pub(crate) fn script(shell: Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut crate::public_interface(), "clmux", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}
