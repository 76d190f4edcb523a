//! What becomes of a command line, on a system where nothing stands between it and its executable.

#![forbid(unsafe_code)]

use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The executable for `words`, as far as its name goes, and the words that it sees.
pub(crate) fn executed(words: &[OsString]) -> Option<(PathBuf, Vec<OsString>)> {
    Some((words.first()?.into(), words.to_vec()))
}

/// `use_loader` says what is out of reach here.
pub(crate) fn out_of_reach(_executable: &Path, _words: &[OsString]) -> Option<String> {
    None
}

/// No loader here has drivers of its own.
pub(crate) fn own_loader(_executable: &Path, _ours: &Path) -> Option<PathBuf> {
    None
}
