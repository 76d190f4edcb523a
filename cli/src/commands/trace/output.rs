//! The files that the layer, in each traced process, will append to.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clmux_os::{ByteLock, expand_file_name};

use crate::os;

pub(super) struct Output {
    /// As the layer is to get it: absolute, since the program may change its folder.
    pub(super) pattern: PathBuf,
    /// The file, unless each process has its own.
    path: Option<PathBuf>,
    /// Whether the other ranks of a parallel job write there too.
    is_for_all_ranks: bool,
}

impl Output {
    /// Refuses a file that cannot be written or must not be, and changes none.
    pub(super) fn new(pattern: &Path, check: fn(&Path) -> Result<()>) -> Result<Self> {
        let path = expand_file_name(pattern, 1);
        let is_per_process = path != expand_file_name(pattern, 2);
        let checked = if is_per_process { check_folder(pattern) } else { check(&path) };
        checked.with_context(|| format!("cannot write {}", pattern.display()))?;
        let name = pattern.file_name().unwrap_or_default().to_string_lossy();
        Ok(Self {
            pattern: path::absolute(pattern)?,
            path: (!is_per_process).then_some(path),
            is_for_all_ranks: clmux_os::rank().is_some() && !name.replace("%%", "").contains("%r"),
        })
    }

    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        let real = |output: &Self| fs::canonicalize(output.path.as_ref()?).ok();
        self.pattern == other.pattern || real(self).is_some_and(|path| Some(path) == real(other))
    }

    /// Empties the file unless it is another run's as well. The result marks it as in use.
    pub(super) fn claim(&self) -> Result<Option<File>> {
        let Some(path) =
            self.path.as_ref().filter(|path| path.is_file() && !os::names_a_descriptor(path))
        else {
            return Ok(None);
        };
        let claim = || {
            let file = File::options().read(true).write(true).open(path)?;
            // A rank cannot tell an earlier run from a rank that has finished already.
            if !self.is_for_all_ranks && ByteLock::IN_USE.try_lock(&file) {
                file.set_len(0)?;
                ByteLock::IN_USE.unlock(&file);
            }
            ByteLock::IN_USE.lock_shared(&file);
            Ok(Some(file))
        };
        claim().map_err(|error: std::io::Error| {
            anyhow::anyhow!("cannot write {}: {error}", path.display())
        })
    }
}

fn check_folder(pattern: &Path) -> Result<()> {
    tempfile::tempfile_in(path::absolute(pattern)?.parent().unwrap_or(pattern))?;
    Ok(())
}

pub(super) fn check_text(path: &Path) -> Result<()> {
    // To open and close a named pipe would tell its reader that the trace has ended.
    #[cfg(unix)]
    if fs::metadata(path)
        .is_ok_and(|file| std::os::unix::fs::FileTypeExt::is_fifo(&file.file_type()))
    {
        return Ok(());
    }
    if path.is_file() && !os::names_a_descriptor(path) {
        let start = start_of(File::open(path)?)?;
        let is_program = ["\x7fELF", "MZ", "#!"].iter().any(|it| start.starts_with(it.as_bytes()));
        ensure!(!is_program, "it is a program");
    }
    // A device that takes nothing refuses even this.
    _ = File::options().append(true).create(true).open(path)?.write(&[])?;
    Ok(())
}

pub(super) fn check_timeline(path: &Path) -> Result<()> {
    let file = File::options().read(true).append(true).create(true).open(path)?;
    ensure!(file.metadata()?.is_file(), "a timeline needs a regular file");
    let is_json = matches!(start_of(file)?.trim_ascii_start(), [] | [b'{' | b'[', ..]);
    ensure!(is_json, "it holds something other than a timeline");
    Ok(())
}

/// With an output's name forgotten, as in `-o ./program input`, this is the program.
fn start_of(file: File) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    file.take(64).read_to_end(&mut start)?;
    Ok(start)
}
