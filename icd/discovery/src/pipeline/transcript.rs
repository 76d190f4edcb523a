//! `CLMUX_TRANSCRIPT`: how a program's loader tells `clmux doctor -- PROGRAM` what it did.
//!
//! Each record is a line of JSON, and is appended in one write, so that many processes can share the
//! file. Paths are `OsString`s, which pass through JSON whatever their bytes. Only the command of the
//! same release reads it.

#![forbid(unsafe_code)]

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{self, Path};
use std::{env, process};

use serde::{Deserialize, Serialize};

use crate::driver::AcceptedDriver;
use crate::rejection::Rejection;
use crate::search::Candidate;
use crate::settings::script_of;
use crate::system;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub process: u32,
    pub executable: OsString,
    pub event: Event,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    /// What the program itself has brought, before any driver is loaded.
    Started { libraries: Vec<OsString>, script: Option<OsString> },
    Candidate {
        name: String,
        source: String,
        library: Option<String>,
        /// The names of its platforms. It is `None` just before loading: if nothing follows, the
        /// process did not survive that.
        outcome: Option<Result<Vec<String>, Rejection>>,
    },
}

#[cold]
#[inline(never)]
pub(super) fn note_start(file: &Path) {
    let (executable, words) = (env::current_exe().ok(), Vec::from_iter(env::args_os()));
    let script = script_of(executable.as_deref(), &words).and_then(|it| path::absolute(it).ok());
    let libraries = system::mapped_libraries().into_iter().map(Into::into).collect();
    _ = append(file, Event::Started { libraries, script: script.map(Into::into) });
}

/// Notes an outcome, or with `None` that the candidate is about to be loaded.
#[cold]
#[inline(never)]
pub(super) fn note_candidate(
    file: &Path,
    candidate: &Candidate,
    outcome: Option<&Result<AcceptedDriver, Rejection>>,
) {
    let event = Event::Candidate {
        name: candidate.name.to_string(),
        source: candidate.source.to_string(),
        library: candidate.library.as_ref().ok().map(|it| it.display().to_string()),
        outcome: outcome.map(|outcome| match outcome {
            Ok(driver) => Ok(driver.platforms.iter().map(|it| it.name.clone()).collect()),
            Err(rejection) => Err(rejection.clone()),
        }),
    };
    _ = append(file, event);
}

/// The file is opened each time, so that the program has no descriptor that is not its own.
fn append(file: &Path, event: Event) -> io::Result<()> {
    let executable = env::current_exe().unwrap_or_default().into();
    let line = Record { process: process::id(), executable, event }.to_line();
    // The doctor makes the file, so none is left behind by a program that outlives it.
    clmux_os::without_waiting().append(true).open(file)?.write_all(&line)
}

impl Record {
    /// The whole records of a file.
    pub fn read_all(file: &[u8]) -> Vec<Self> {
        let lines = file.split(|&byte| byte == b'\n');
        lines.filter_map(|line| serde_json::from_slice(line).ok()).collect()
    }

    fn to_line(&self) -> Vec<u8> {
        let mut line = serde_json::to_vec(self).unwrap_or_default();
        line.push(b'\n');
        line
    }
}

#[cfg(test)]
mod tests {
    use clmux_os::path_from_bytes;
    use proptest::prelude::*;

    use super::*;
    use crate::files::binary::Architecture;

    fn about(name: &str, outcome: Option<Result<Vec<String>, Rejection>>) -> Event {
        Event::Candidate { name: name.into(), source: name.into(), library: None, outcome }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn records_are_read_back_but_for_one_that_was_cut_short(
            process: u32, text in "[\0-~é]{0,9}", path: Vec<u8>, cut in 2..40_usize,
        ) {
            let path = OsString::from(path_from_bytes(&path));
            let events = [
                Event::Started { libraries: vec![path.clone()], script: Some(path.clone()) },
                about(&text, None),
                about(&text, Some(Ok(vec![text.clone(); 2]))),
                about(&text, Some(Err(Rejection::Unloadable(text.clone())))),
                about(&text, Some(Err(Rejection::WrongArchitecture(Architecture::NATIVE)))),
                about(&text, Some(Err(Rejection::LayerFailed("clInitLayer", -5)))),
            ];
            let records = events.map(|event| Record { process, executable: path.clone(), event });
            let file: Vec<_> = records.iter().flat_map(Record::to_line).collect();
            prop_assert_eq!(&Record::read_all(&file), &records);
            prop_assert_eq!(&Record::read_all(&file[..file.len() - cut]), &records[..5]);
        }
    }

    #[test]
    fn a_rejection_that_names_a_file_of_any_bytes_arrives() {
        let hidden = |by| {
            let event = about("a", Some(Err(Rejection::Hidden(by))));
            Record { process: 1, executable: OsString::new(), event }
        };
        let line = hidden(path_from_bytes(b"\xFF.icd")).to_line();
        assert_eq!(Record::read_all(&line), [hidden("\u{FFFD}.icd".into())]);
    }
}
