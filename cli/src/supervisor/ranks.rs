//! Telling a rank of the run that a file holds from the first rank of the next run.
//!
//! Each rank has a command of its own, and one may start after another has ended. So a hidden file
//! beside the output lists those that have joined, until all have.

#![forbid(unsafe_code)]

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use clmux_os::Launch;
use sha2::{Digest, Sha256};

pub(super) struct Roll(PathBuf);

impl Roll {
    pub(super) fn beside(output: &Path) -> Self {
        let name = [".".as_ref(), output.file_name().unwrap_or_default(), ".clmux-ranks".as_ref()];
        Self(output.with_file_name(name.join(OsStr::new(""))))
    }

    pub(super) fn clear(&self) -> io::Result<()> {
        match fs::remove_file(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            result => result,
        }
    }

    /// Enters this rank, and says whether it begins a run. The caller holds the output's lock.
    pub(super) fn join(&self, launch: &Launch, is_in_use: bool) -> io::Result<bool> {
        let job = format!("{:.16x} ", Sha256::digest(&launch.job));
        let own = format!("{job}{}", launch.rank);
        let earlier = fs::read_to_string(&self.0).unwrap_or_default();
        let mut lines = Vec::from_iter(earlier.lines());
        let is_expected =
            lines.iter().any(|line| line.starts_with(&job)) && !lines.contains(&&*own);
        let is_first = !is_in_use && !is_expected;
        lines.retain(|line| !is_first && *line != own);
        lines.push(&own);

        self.clear()?;
        let has_all = launch.size.is_some_and(|size| lines.len() == size as usize)
            && lines.iter().all(|line| line.starts_with(&job));
        if !has_all {
            File::create_new(&self.0)?.write_all(lines.join("\n").as_bytes())?;
        }
        Ok(is_first)
    }
}
