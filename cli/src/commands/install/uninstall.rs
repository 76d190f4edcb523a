//! `clmux uninstall`

use std::fs;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clmux_pack::Content;

use super::lock::PrefixLock;
use super::plan::at;
use super::record::{Owner, RECORD, Record, backup_of, fingerprint};
use super::root::{InstallRoot, RootArgs};
use crate::text;

/// Undo `clmux install`, and put back the loader that it replaced
///
/// A file that something else has replaced since is left as it is. So are settings and
/// registered drivers.
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    root: RootArgs,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let root = args.root.root()?;
    let folder = root.folder();
    let _lock = PrefixLock::if_present(&folder);
    let record = Record::read(&root)?.with_context(|| {
        format!("`clmux install` has put nothing in {folder:?}; is it under another --prefix?")
    })?;
    // Backwards, so that a loader's file is back before the link to it.
    for name in record.files.keys().rev() {
        undo(&root, &record, name)?;
    }
    record.remove_drafts(&root);
    at(&root.path(RECORD), fs::remove_file(root.path(RECORD)))?;
    for folder in record.folders.iter().rev() {
        // It stays if others have put files in it.
        _ = fs::remove_dir(root.path(folder));
    }
    text::print_line(format_args!("Removed what `clmux install` put in {}.", folder.display()))?;
    Ok(ExitCode::SUCCESS)
}

fn undo(root: &InstallRoot, record: &Record, name: &Path) -> Result<()> {
    let path = root.path(name);
    let backup = backup_of(&path);
    let backed_up = Content::read(&backup).ok().as_ref().map(fingerprint);
    let has_backup = backed_up.is_some();
    match record.owner(root, name)? {
        // The install stopped before it came to this file, or the owner has put it back.
        Owner::Foreign(it) if backed_up.as_ref() == Some(&it) => {
            at(&backup, fs::remove_file(&backup))?;
        }
        Owner::Foreign(_) => {
            text::remark(format_args!("{} is not clmux's, and stays", path.display()));
            if has_backup {
                text::remark(format_args!("what was there before is at {}", backup.display()));
            }
        }
        _ if has_backup => {
            at(&path, fs::rename(&backup, &path))?;
            text::print_line(format_args!("Put back {}.", path.display()))?;
        }
        Owner::Ours => at(&path, fs::remove_file(&path))?,
        Owner::Nobody => {}
    }
    _ = backup.parent().map(fs::remove_dir);
    Ok(())
}
