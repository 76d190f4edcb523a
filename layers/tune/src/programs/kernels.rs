//! `CLMUX_KERNELS`: the folder of saved programs. No file in it is ever overwritten.

use std::ffi::{CStr, CString};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

use clmux_draft::Readers;
use clmux_kit::{loader, without_signals};
use clmux_os::{escaped, file_identity, without_waiting};
use clmux_state::{Build, Source};
use sha2::{Digest, Sha256};

use super::notices::Notices;
use super::{edit, first_kernel};

/// How many bytes longer than the program's own source an edited one may be.
const MOST_GROWTH: usize = 64 << 20;

pub(super) struct Kernels {
    folder: PathBuf,
    complaint: Once,
    has_edits: AtomicBool,
}

/// A program that has its file.
pub(super) struct Saved {
    file: PathBuf,
    /// The source to build in its place.
    pub(super) edited: Option<CString>,
}

impl Saved {
    pub(super) fn options_file(&self) -> PathBuf {
        self.file.with_extension("options")
    }
}

impl Kernels {
    pub(super) fn new(folder: &Path) -> Self {
        Self { folder: folder.into(), complaint: Once::new(), has_edits: false.into() }
    }

    /// Text that changes with each edit, and whenever a file is saved or deleted. So it comes again
    /// only after a run that found all its sources here.
    pub(super) fn state(&self) -> String {
        let Ok(entries) = fs::read_dir(&self.folder) else {
            return format!("{:?}", SystemTime::now());
        };
        let files = entries.flatten().map(|entry| entry.path());
        let sources = files.filter(|file| file.extension().is_some_and(|it| it == "cl"));
        let mut identities = Vec::from_iter(sources.map(|file| file_identity(&file)));
        identities.sort();
        identities.concat() + &file_identity(&self.folder)
    }

    /// Whether an edited source has been given to the driver.
    pub(super) fn has_edits(&self) -> bool {
        self.has_edits.load(Relaxed)
    }

    pub(super) fn save(&self, source: &Source, notices: &Notices) -> Option<Saved> {
        match source {
            Source::Text(text) => self.save_source(text, notices),
            Source::Module(module) => self.save_il(module, notices),
        }
    }

    fn save_source(&self, source: &[u8], notices: &Notices) -> Option<Saved> {
        // Many programs count the final NUL in, and editors would take the file for binary.
        let source = without_salt(&source[..=source.iter().rposition(|&byte| byte != 0)?]);
        let file = self.file_for(first_kernel::of_source(source), source, "cl");
        let edited = match read(&file, source.len() + MOST_GROWTH) {
            Err(_) if file.symlink_metadata().is_err() => {
                return self.create(file, source, notices);
            }
            Err(error) => Err(error.to_string()),
            Ok(text) => edit::between(source, &text).map_err(String::from),
        };
        let name = file.display();
        match &edited {
            Ok(None) => {}
            Ok(Some(_)) => {
                self.has_edits.store(true, Relaxed);
                notices.say_of_build(format!(
                    "{name} is edited, and is built in the original's place"
                ));
            }
            Err(reason) => notices.say_of_build(format!("{name} is ignored: {reason}")),
        }
        Some(Saved { file, edited: edited.ok().flatten() })
    }

    fn save_il(&self, module: &[u8], notices: &Notices) -> Option<Saved> {
        let file = self.file_for(first_kernel::of_spir_v(module), module, "spv");
        match file.exists() {
            true => Some(Saved { file, edited: None }),
            false => self.create(file, Some(module).filter(|module| !module.is_empty())?, notices),
        }
    }

    /// Adds a line for these options, unless the program has been built with them before.
    pub(super) fn save_options(&self, path: &Path, options: &CStr, notices: &Notices) {
        if options.to_bytes().starts_with(Build::DESCRIBING) {
            return;
        }
        let line = escaped(options.to_string_lossy().replace(['\r', '\n', '\t'], " ").trim());
        let known = read(path, MOST_GROWTH).unwrap_or_default();
        if String::from_utf8_lossy(&known).lines().any(|known| known.trim() == line) {
            return;
        }
        let start = if known.last().is_none_or(|&last| last == b'\n') { "" } else { "\n" };
        // One write to the end, which other processes cannot split.
        self.write(path, notices, || {
            let mut file = regular(without_waiting().append(true).create(true).open(path)?)?;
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
    fn create(&self, file: PathBuf, contents: &[u8], notices: &Notices) -> Option<Saved> {
        let is_saved = self.write(&file, notices, || {
            fs::create_dir_all(&self.folder)?;
            match clmux_draft::write(&file, contents, Readers::Usual)?.persist_noclobber(&file) {
                Ok(_) => loader::inform(&format!("saved {}", file.display())),
                Err(refusal) if refusal.error.kind() == ErrorKind::AlreadyExists => {}
                Err(refusal) => return Err(refusal.error),
            }
            Ok(())
        });
        is_saved.then_some(Saved { file, edited: None })
    }

    /// Only the first failure is logged: a program may build thousands of kernels.
    fn write(&self, file: &Path, notices: &Notices, work: impl FnOnce() -> io::Result<()>) -> bool {
        let Err(error) = without_signals(work) else { return true };
        self.complaint.call_once(|| {
            notices.say(format!("CLMUX_KERNELS: cannot write {}: {error}", file.display()));
        });
        false
    }
}

/// Without the line that pyopencl adds to defeat the driver's cache, which is new in each run.
fn without_salt(source: &[u8]) -> &[u8] {
    const START: &[u8] = b"\n\n__constant int pyopencl_defeat_cache_";
    let Some(rest) = source.strip_suffix(b" = 0;") else { return source };
    let digits = rest.iter().rev().take_while(|byte| byte.is_ascii_hexdigit()).count();
    rest[..rest.len() - digits].strip_suffix(START).unwrap_or(source)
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
