//! The libraries that have survived a probe. A bad verdict is never kept: its cause may pass.
//!
//! Each record is one file: a line of text that changes when the library or the installed
//! libraries do, and then the path of the library's file. Anything else there is a miss.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tracing::debug;

use clmux_os as os;

use crate::files::small_file;

pub(super) struct Cache<'a> {
    folder: &'a Path,
    linker_state: String,
}

impl<'a> Cache<'a> {
    pub(super) fn new(folder: &'a Path) -> Self {
        Self { folder, linker_state: os::linker_state() }
    }

    pub(super) fn has_passed(&self, library: &Path) -> bool {
        small_file::read_text(&self.record_of(library)).is_ok_and(|record| {
            let file = record.splitn(2, |&byte| byte == b'\n').nth(1).unwrap_or_default();
            record == self.contents(&os::path_from_bytes(file))
        })
    }

    /// `file` is what the dynamic linker made of the name `library`.
    pub(super) fn record(&self, library: &Path, file: &Path) {
        if let Err(error) = replace(&self.record_of(library), &self.contents(file)) {
            debug!("cannot keep the verdict in {}: {error}", self.folder.display());
        }
    }

    /// Programs with different library paths may mean different files by one name.
    fn record_of(&self, library: &Path) -> PathBuf {
        let mut hasher = DefaultHasher::new();
        (library, os::library_path(), usize::BITS).hash(&mut hasher);
        self.folder.join(format!("probed/{:016x}", hasher.finish()))
    }

    fn contents(&self, file: &Path) -> Vec<u8> {
        let state = format!("{} {}\n", os::file_identity(file), self.linker_state);
        [state.as_bytes(), file.as_os_str().as_encoded_bytes()].concat()
    }
}

/// It need not be atomic: a record that is absent or half written is a miss.
fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    // What is there may be a link or a FIFO, which must not be written through.
    _ = fs::remove_file(path);
    File::create_new(path)?.write_all(contents)
}
