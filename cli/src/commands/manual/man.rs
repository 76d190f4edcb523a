//! `clmux man`

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use clap_mangen::Man;

use crate::text;

/// The sections that the arguments' help does not give.
const CLOSING: &str = include_str!("man.roff");

pub(crate) fn run(interface: clap::Command) -> Result<ExitCode> {
    text::print(&page(interface)?)?;
    Ok(ExitCode::SUCCESS)
}

/// `clmux.1`: one page, with a part for each subcommand.
fn page(interface: clap::Command) -> io::Result<String> {
    let mut command = interface.disable_help_subcommand(true);
    command.build();
    let (whole, mut page) = (Man::new(command.clone()).title("CLMUX"), Vec::new());
    whole.render_title(&mut page)?;
    whole.render_name_section(&mut page)?;
    whole.render_synopsis_section(&mut page)?;
    let mut page = String::from_utf8_lossy(&page).into_owned() + ".SH COMMANDS\n";
    for subcommand in command.get_subcommands() {
        page += &part_for(subcommand)?;
    }
    Ok(page + CLOSING)
}

/// The subcommand's own page, with a break for each of its headings.
fn part_for(subcommand: &clap::Command) -> io::Result<String> {
    let (own, mut part) = (Man::new(subcommand.clone()), Vec::new());
    own.render_synopsis_section(&mut part)?;
    own.render_description_section(&mut part)?;
    own.render_options_section(&mut part)?;
    let part = String::from_utf8_lossy(&part);
    let lines = part.lines().map(|line| if line.starts_with(".SH") { ".PP" } else { line });
    Ok(format!(".SS {}\n{}\n", subcommand.get_name(), lines.collect::<Vec<_>>().join("\n")))
}
