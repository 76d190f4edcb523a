//! What glibc's dynamic linker loaded into a program, from the log that `LD_DEBUG=files` asks for.

#![forbid(unsafe_code)]

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::entries;

const FILE_NAME: &str = "linker";

/// All processes of one run, taken together.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct LinkerLog {
    /// The libraries that were loaded.
    pub(crate) libraries: BTreeSet<PathBuf>,
    /// Each name that was given to `dlopen` and was not yet loaded, with who asked.
    pub(crate) opened: BTreeSet<(PathBuf, PathBuf)>,
}

impl LinkerLog {
    /// Has each process of `command` write its log into `folder`.
    pub(crate) fn request(command: &mut Command, folder: &Path) {
        command.env("LD_DEBUG", "files").env("LD_DEBUG_OUTPUT", folder.join(FILE_NAME));
    }

    pub(crate) fn read(folder: &Path) -> Self {
        let mut log = Self::default();
        for file in entries(folder, |name| name.starts_with(FILE_NAME)) {
            let bytes = fs::read(file).unwrap_or_default();
            String::from_utf8_lossy(&bytes).lines().for_each(|line| _ = log.add(line));
        }
        log
    }

    fn add(&mut self, line: &str) -> Option<bool> {
        let (_process, text) = line.split_once(":\t")?;
        if let Some(library) = text.strip_prefix("calling init: ") {
            return Some(self.libraries.insert(library.into()));
        }
        let (name, opener) = text.strip_prefix("file=")?.split_once(";  dynamically loaded by ")?;
        let without_namespace = |text: &str| Some(PathBuf::from(text.rsplit_once(" [")?.0));
        Some(self.opened.insert((without_namespace(name)?, without_namespace(opener)?)))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn paths_are_read_whatever_they_hold(name in r"[a-z \[\]:=é]{1,9}", opener in r"/[a-z \[\]:;]{1,9}") {
            let mut log = LinkerLog::default();
            log.add(&format!("  12:\tfile={name} [0];  dynamically loaded by {opener} [0]"));
            log.add(&format!("  12:\tfile={name} [0];  needed by {opener} [0]"));
            log.add(&format!("  12:\tcalling init: {opener}"));
            let (libraries, opened) = ([opener.clone().into()].into(), [(name.into(), opener.into())].into());
            prop_assert_eq!(log, LinkerLog { libraries, opened });
        }
    }
}
