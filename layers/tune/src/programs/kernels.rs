//! `CLMUX_KERNELS`: the folder of saved programs. No file in it is ever overwritten.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Once;

use clmux_kit::{Program, loader, without_signals};
use clmux_os::{escaped, without_waiting};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use super::{edit, first_kernel};

/// How many bytes longer than the program's own source an edited one may be.
const MOST_GROWTH: usize = 64 << 20;

pub(crate) struct Kernels {
    folder: PathBuf,
    /// Where each program's options go.
    options_files: Mutex<BTreeMap<Program, PathBuf>>,
    complaint: Once,
}

/// A program that has its file.
pub(super) struct Saved {
    file: PathBuf,
    /// The source to build in its place.
    pub(super) edited: Option<CString>,
}

impl Kernels {
    pub(crate) fn new(folder: PathBuf) -> Self {
        Self { folder, options_files: Mutex::default(), complaint: Once::new() }
    }

    pub(super) fn save_source(&self, source: &[u8]) -> Option<Saved> {
        // Many programs count the final NUL in, and editors would take the file for binary.
        let source = &source[..=source.iter().rposition(|&byte| byte != 0)?];
        let file = self.file_for(first_kernel::of_source(source), source, "cl");
        let edited = match read(&file, source.len() + MOST_GROWTH) {
            Err(_) if file.symlink_metadata().is_err() => return self.save(file, source),
            Err(error) => Err(error.to_string()),
            Ok(text) => edit::between(source, &text).map_err(String::from),
        };
        match &edited {
            Ok(None) => {}
            Ok(Some(_)) => {
                loader::warn(&format!(
                    "{} is edited, and is built in the original's place",
                    file.display()
                ));
            }
            Err(reason) => loader::warn(&format!("{} is ignored: {reason}", file.display())),
        }
        Some(Saved { file, edited: edited.ok().flatten() })
    }

    pub(super) fn save_il(&self, module: &[u8]) -> Option<Saved> {
        let file = self.file_for(first_kernel::of_spir_v(module), module, "spv");
        match file.exists() {
            true => Some(Saved { file, edited: None }),
            false => self.save(file, Some(module).filter(|module| !module.is_empty())?),
        }
    }

    pub(super) fn remember(&self, program: Program, saved: Saved) {
        self.options_files.lock().insert(program, saved.file.with_extension("options"));
    }

    pub(super) fn forget(&self, program: Program) {
        self.options_files.lock().remove(&program);
    }

    /// Adds a line for these options, unless the program has been built with them before.
    pub(super) fn save_options(&self, program: Program, options: &CStr) {
        let Some(path) = self.options_files.lock().get(&program).cloned() else { return };
        let line = escaped(options.to_string_lossy().replace(['\r', '\n', '\t'], " ").trim());
        let known = read(&path, MOST_GROWTH).unwrap_or_default();
        if String::from_utf8_lossy(&known).lines().any(|known| known.trim() == line) {
            return;
        }
        let start = if known.last().is_none_or(|&last| last == b'\n') { "" } else { "\n" };
        // One write to the end, which other processes cannot split.
        self.write(&path, || {
            let mut file = regular(without_waiting().append(true).create(true).open(&path)?)?;
            file.write_all(format!("{start}{line}\n").as_bytes())
        });
    }

    /// The name follows from the contents alone, so it is the same in each run and on each machine.
    fn file_for(&self, kernel: Option<&[u8]>, contents: &[u8], extension: &str) -> PathBuf {
        let plain = |&byte: &u8| if byte.is_ascii_alphanumeric() { char::from(byte) } else { '_' };
        let kernel: String = kernel.unwrap_or(b"program").iter().take(64).map(plain).collect();
        self.folder.join(format!("{kernel}-{:.16x}.{extension}", Sha256::digest(contents)))
    }

    /// The file appears whole, so no other process takes half of it for an edit.
    fn save(&self, file: PathBuf, contents: &[u8]) -> Option<Saved> {
        let is_saved = self.write(&file, || {
            fs::create_dir_all(&self.folder)?;
            // With the usual permissions, which `tempfile` would not give.
            let create = |path: &Path| File::create_new(path);
            let mut draft =
                tempfile::Builder::new().prefix(".clmux-").make_in(&self.folder, create)?;
            draft.as_file_mut().write_all(contents)?;
            draft.as_file().sync_data()?;
            match draft.persist_noclobber(&file) {
                Ok(_) => loader::inform(&format!("saved {}", file.display())),
                Err(refusal) if refusal.error.kind() == ErrorKind::AlreadyExists => {}
                Err(refusal) => return Err(refusal.error),
            }
            Ok(())
        });
        is_saved.then_some(Saved { file, edited: None })
    }

    /// Only the first failure is logged: a program may build thousands of kernels.
    fn write(&self, file: &Path, work: impl FnOnce() -> io::Result<()>) -> bool {
        let Err(error) = without_signals(work) else { return true };
        self.complaint.call_once(|| {
            loader::warn(&format!("CLMUX_KERNELS: cannot write {}: {error}", file.display()));
        });
        false
    }
}

fn regular(file: File) -> io::Result<File> {
    let is_regular = file.metadata()?.is_file();
    is_regular.then_some(file).ok_or_else(|| io::Error::other("it is not a regular file"))
}

fn read(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (regular(without_waiting().read(true).open(path)?)?, Vec::new());
    if file.metadata()?.len() > limit as u64 {
        return Err(io::Error::other(format!(
            "it has grown by more than {} MiB",
            MOST_GROWTH >> 20
        )));
    }
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
