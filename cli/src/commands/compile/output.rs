//! Writing the result so that nothing is lost.

#![forbid(unsafe_code)]

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};
use clmux_draft::Readers;

use crate::os;

pub(super) fn refuse_to_replace(source: &Path, target: &Path) -> Result<()> {
    match (fs::canonicalize(source), fs::canonicalize(target)) {
        (Ok(source), Ok(real)) if source == real => {
            bail!("the output {} is the source itself", target.display())
        }
        _ => Ok(()),
    }
}

pub(super) fn write(target: &Path, bytes: &[u8]) -> Result<()> {
    match fs::metadata(target) {
        _ if target == "-" => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
        _ if os::names_a_descriptor(target) => {
            File::options().append(true).open(target).and_then(|mut file| file.write_all(bytes))
        }
        // A device or a pipe, such as /dev/null, must stay one.
        Ok(existing) if !existing.is_file() => fs::write(target, bytes),
        Ok(_) => fs::canonicalize(target).and_then(|real| replace(&real, bytes)),
        Err(_) => replace(target, bytes),
    }
    .with_context(|| format!("cannot write {}", target.display()))
}

fn replace(target: &Path, bytes: &[u8]) -> io::Result<()> {
    clmux_draft::write(target, bytes, Readers::Usual)?.persist(target)?;
    Ok(())
}
