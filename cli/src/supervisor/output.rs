//! The files that the layer, in each process of the program, will add to.
//!
//! A file is replaced only if it is empty or holds the same format, and only once the program has
//! started. Until then the command holds its lock, for which the layer waits.

#![forbid(unsafe_code)]

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clmux_os::mailbox::Mark;
use clmux_os::{ByteLock, Launch, expand_file_name, expansions_of};

use super::ranks::Roll;
use crate::{os, text};

/// What a layer writes to a file.
pub(crate) struct Format {
    /// The variable that gives the layer the file's name.
    pub(crate) variable: &'static str,
    /// As in `a timeline`.
    pub(crate) noun: &'static str,
    /// Whether such a file can begin with this line.
    pub(crate) begins_with: fn(&str) -> bool,
    /// Whether the layer edits the file, so that it must be a regular one.
    pub(crate) is_edited: bool,
    /// What it holds when there is nothing to tell.
    pub(crate) blank: String,
}

pub(super) struct Output {
    pub(super) format: Format,
    /// As the layer is to get it: absolute, since the program may change its folder.
    pub(super) pattern: PathBuf,
    /// The file, unless each process has its own.
    pub(super) path: Option<PathBuf>,
    /// That file with its lock, if it is ours to empty.
    claim: Option<Claim>,
}

struct Claim {
    file: File,
    /// If it was made for this run, which has not begun.
    made: Option<PathBuf>,
}

impl Drop for Claim {
    fn drop(&mut self) {
        if let Some(path) = self.made.as_ref().filter(|_| is_empty(&self.file)) {
            _ = fs::remove_file(path);
        }
    }
}

impl Output {
    /// Refuses a file that cannot be written or must not be. Dropping the result undoes all.
    pub(super) fn claim(format: Format, pattern: &Path) -> Result<Self> {
        let mut output =
            Self { format, pattern: path::absolute(pattern)?, path: None, claim: None };
        let path = expand_file_name(&output.pattern, 1);
        let checked = if path == expand_file_name(&output.pattern, 2) {
            output.path = Some(path.clone());
            output.open(&path)
        } else {
            tempfile::tempfile_in(path.parent().unwrap_or(&path)).map(drop).map_err(Into::into)
        };
        checked.with_context(|| format!("cannot write {}", pattern.display()))?;
        Ok(output)
    }

    pub(super) fn is_named_by(&self, pattern: &Path) -> bool {
        let real = |pattern: &Path| fs::canonicalize(expand_file_name(pattern, 1)).ok();
        path::absolute(pattern).is_ok_and(|pattern| pattern == self.pattern)
            || real(pattern).is_some_and(|path| Some(path) == real(&self.pattern))
    }

    /// For a name with `%p` or `%r`, tells the layer what to do with each file that it might choose.
    pub(super) fn mark_earlier_files(&self, folder: &Path) {
        if !self.pattern.to_string_lossy().contains('%') {
            return;
        }
        for path in expansions_of(&self.pattern) {
            if Some(&path) == self.path.as_ref() || !path.is_file() {
                continue;
            }
            if !File::open(&path).and_then(|file| self.holds_our_format(&file)).unwrap_or(true) {
                _ = File::create(Mark::Foreign.of(&path, folder));
            } else if clmux_os::rank().is_none() {
                // A rank's may be that of a rank on another machine, with the same process number.
                _ = File::create(Mark::Stale.of(&path, folder));
            }
        }
    }

    /// The program has started. The file counts as in use for as long as this lives.
    pub(super) fn begin(&mut self) {
        let (Some(claim), Some(path)) = (&mut self.claim, &self.path) else { return };
        let is_new = claim.made.take().is_some() && is_empty(&claim.file);
        let file = &claim.file;
        let is_in_use = !ByteLock::IN_USE.try_lock(file);
        ByteLock::IN_USE.unlock(file);
        let name = self.pattern.file_name().unwrap_or_default().to_string_lossy();
        let launch = Launch::of_this_process().filter(|_| !name.replace("%%", "").contains("%r"));
        let roll = Roll::beside(path);
        if is_new || launch.is_none() && !is_in_use {
            _ = roll.clear();
        }
        let is_first = launch.map_or(Ok(!is_in_use), |launch| roll.join(&launch, is_in_use));
        if let Err(error) = is_first.and_then(|is_first| start(file, is_first, &self.format.blank))
        {
            text::remark(format_args!("{} may still hold an earlier run: {error}", path.display()));
        }
        ByteLock::IN_USE.lock_shared(file);
        ByteLock::EDITING.unlock(file);
    }

    fn open(&mut self, path: &Path) -> Result<()> {
        let (noun, existing) = (self.format.noun, fs::metadata(path).ok());
        let is_special = existing.as_ref().is_some_and(|file| !file.is_file());
        ensure!(!(is_special && self.format.is_edited), "{noun} needs a regular file");
        if existing.as_ref().is_some_and(os::is_pipe) {
            // To open and close it would tell its reader that the output has ended.
            return Ok(());
        }
        if is_special || os::names_a_descriptor(path) && !self.format.is_edited {
            // A device that takes nothing refuses even this.
            _ = File::options().append(true).open(path)?.write(&[])?;
            return Ok(());
        }
        let file =
            File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        let made = existing.is_none().then(|| fs::canonicalize(path)).transpose()?;
        let claim = Claim { file, made };
        ensure!(
            os::names_a_descriptor(path) || !os::is_overwritten_by_output(&claim.file),
            "the program's own output goes there too"
        );
        ByteLock::EDITING.lock(&claim.file);
        ensure!(
            self.holds_our_format(&claim.file)?,
            "it holds something other than {noun}; name another file, or remove it"
        );
        self.claim = Some(claim);
        Ok(())
    }

    fn holds_our_format(&self, file: &File) -> io::Result<bool> {
        const ENOUGH: usize = 256;
        let mut start = Vec::new();
        file.take(ENOUGH as u64).read_to_end(&mut start)?;
        let is_blank = start.len() < ENOUGH && start.trim_ascii().is_empty();
        let text = String::from_utf8_lossy(&start);
        Ok(is_blank || text.lines().next().is_some_and(self.format.begins_with))
    }
}

fn start(mut file: &File, is_first: bool, blank: &str) -> io::Result<()> {
    if is_first {
        file.set_len(0)?;
    }
    // Whoever reads the file next expects its format, even if no process writes to it.
    if is_empty(file) {
        file.rewind()?;
        file.write_all(blank.as_bytes())?;
    }
    Ok(())
}

fn is_empty(file: &File) -> bool {
    file.metadata().is_ok_and(|file| file.len() == 0)
}
