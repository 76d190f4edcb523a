//! The files that the layer, in each process of the program, will append to.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clmux_os::{ByteLock, expand_file_name};

use crate::os;

/// The outputs of one run, which are marked as in use for as long as this lives.
pub(crate) struct Outputs {
    _claims: Vec<Option<File>>,
}

impl Outputs {
    /// Names a text file and a JSON file, each in its variable of `command`, and empties them.
    /// `what` is the JSON file's noun, as in `timeline`.
    pub(crate) fn claim(
        command: &mut Command,
        (text_variable, text): (&str, Option<&Path>),
        (json_variable, json): (&str, Option<&Path>),
        what: &str,
    ) -> Result<Self> {
        let text = text.map(|path| Output::new(path, check_text)).transpose()?;
        let json = json.map(|path| Output::new(path, |path| check_json(path, what))).transpose()?;
        if let (Some(text), Some(json)) = (&text, &json) {
            let path = text.pattern.display();
            ensure!(!text.is_same_as(json), "the text and the {what} cannot both go to {path}");
        }
        // Only now, so that a refusal empties nothing.
        let mut claims = Vec::new();
        for (variable, output) in [(text_variable, text), (json_variable, json)] {
            match output {
                Some(output) => {
                    claims.push(output.claim()?);
                    command.env(variable, output.pattern)
                }
                None => command.env_remove(variable),
            };
        }
        Ok(Self { _claims: claims })
    }
}

struct Output {
    /// As the layer is to get it: absolute, since the program may change its folder.
    pattern: PathBuf,
    /// The file, unless each process has its own.
    path: Option<PathBuf>,
    /// Whether the other ranks of a parallel job write there too.
    is_for_all_ranks: bool,
}

impl Output {
    /// Refuses a file that cannot be written or must not be, and changes none.
    fn new(pattern: &Path, check: impl Fn(&Path) -> Result<()>) -> Result<Self> {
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

    fn is_same_as(&self, other: &Self) -> bool {
        let real = |output: &Self| fs::canonicalize(output.path.as_ref()?).ok();
        self.pattern == other.pattern || real(self).is_some_and(|path| Some(path) == real(other))
    }

    /// Empties the file unless it is another run's as well. The result marks it as in use.
    fn claim(&self) -> Result<Option<File>> {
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

fn check_text(path: &Path) -> Result<()> {
    // To open and close a named pipe would tell its reader that the output has ended.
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

fn check_json(path: &Path, what: &str) -> Result<()> {
    let file = File::options().read(true).append(true).create(true).open(path)?;
    ensure!(file.metadata()?.is_file(), "a {what} needs a regular file");
    let is_json = matches!(start_of(file)?.trim_ascii_start(), [] | [b'{' | b'[', ..]);
    ensure!(is_json, "it holds something other than a {what}");
    Ok(())
}

/// With an output's name forgotten, as in `-o ./program input`, this is the program.
fn start_of(file: File) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    file.take(64).read_to_end(&mut start)?;
    Ok(start)
}
