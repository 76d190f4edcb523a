//! `clmux uninstall`

#![forbid(unsafe_code)]

use std::fs;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clmux_pack::Content;

use crate::install::at;
use crate::install::record::{Occupant, RECORD, Record, fingerprint, shelter_of};
use crate::install::site::{Site, SiteArgs};
use crate::text;

/// Undo `clmux install`, and put back the loader that it replaced
///
/// A file that something else has replaced since is left as it is. So are settings and
/// registered drivers.
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    site: SiteArgs,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let site = args.site.site()?;
    let (root, _turn) = (site.root(), site.take_turn());
    let record = Record::read(&site)?.with_context(|| {
        format!("`clmux install` has put nothing in {root:?}; is it under another --prefix?")
    })?;
    // Backwards, so that a loader's file is back before the link to it.
    for name in record.files.keys().rev() {
        take_back(&site, &record, name)?;
    }
    record.sweep(&site);
    at(&site.path(RECORD), fs::remove_file(site.path(RECORD)))?;
    for folder in record.folders.iter().rev() {
        // It stays if others have put files in it.
        _ = fs::remove_dir(site.path(folder));
    }
    text::print_line(format_args!("Removed what `clmux install` put in {}.", root.display()))?;
    Ok(ExitCode::SUCCESS)
}

fn take_back(site: &Site, record: &Record, name: &Path) -> Result<()> {
    let path = site.path(name);
    let shelter = shelter_of(&path);
    let sheltered = Content::read(&shelter).ok().as_ref().map(fingerprint);
    let is_sheltered = sheltered.is_some();
    match record.occupant(site, name)? {
        // The install stopped before it came to this file, or the owner has put it back.
        Occupant::Foreign(it) if sheltered.as_ref() == Some(&it) => {
            at(&shelter, fs::remove_file(&shelter))?;
        }
        Occupant::Foreign(_) => {
            text::remark(format_args!("{} is not clmux's, and stays", path.display()));
            if is_sheltered {
                text::remark(format_args!("what was there before is at {}", shelter.display()));
            }
        }
        _ if is_sheltered => {
            at(&path, fs::rename(&shelter, &path))?;
            text::print_line(format_args!("Put back {}.", path.display()))?;
        }
        Occupant::Ours => at(&path, fs::remove_file(&path))?,
        Occupant::Nobody => {}
    }
    _ = shelter.parent().map(fs::remove_dir);
    Ok(())
}
