//! `CLMUX_TRANSCRIPT`: how a program's loader tells `clmux doctor -- PROGRAM` what it did.
//!
//! Each record is a fixed number of fields, each ended by a NUL, and is appended in one write, so
//! that many processes can share the file. Only the command of the same release reads it.

#![forbid(unsafe_code)]

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, process};

use clmux_os::path_from_bytes;

use crate::driver::AcceptedDriver;
use crate::rejection::Rejection;
use crate::search::Candidate;
use crate::settings::script_of;
use crate::system;

const FIELDS: usize = 12;

/// What one process did with one candidate.
#[derive(Debug, PartialEq)]
pub struct Record {
    pub process: u32,
    pub program: PathBuf,
    pub name: String,
    pub source: String,
    pub library: Option<PathBuf>,
    pub step: Step,
}

#[derive(Debug, PartialEq)]
pub enum Step {
    /// The library was in the process before any driver. It is no candidate, and has no name.
    Mapped,
    /// The same for the script that the process interprets.
    Script,
    /// It is about to be loaded. If nothing follows, the process did not survive that.
    Loading,
    /// It gave platforms of these names.
    Accepted(Vec<String>),
    Refused(Refused),
}

/// What [`Rejection`]'s methods say of one.
#[derive(Debug, PartialEq)]
pub struct Refused {
    pub code: String,
    pub reason: String,
    pub remedy: String,
    pub is_fault: bool,
    /// The library that is missing, or too old.
    pub needs: Option<PathBuf>,
    /// The symbol version that a library which is too old lacks.
    pub version: Option<String>,
}

impl From<&Rejection> for Refused {
    fn from(rejection: &Rejection) -> Self {
        let (needs, version) = match (rejection, rejection.missing_version()) {
            (Rejection::MissingDependency(name), _) => (Some(name.into()), None),
            (_, Some(old)) => (Some(old.library.into()), Some(old.version.into())),
            _ => (None, None),
        };
        Self {
            code: rejection.code().into(),
            reason: rejection.to_string(),
            remedy: rejection.remedy().into(),
            is_fault: rejection.is_fault(),
            needs,
            version,
        }
    }
}

/// Notes the libraries and the script that the program itself has brought.
#[cold]
#[inline(never)]
pub(super) fn begin(file: &Path) {
    let (process, program) = (process::id(), env::current_exe().unwrap_or_default());
    let mut bytes = Vec::new();
    let words: Vec<_> = env::args_os().collect();
    let script = script_of(Some(&program), &words).and_then(|it| std::path::absolute(it).ok());
    let libraries = system::mapped_libraries().into_iter().map(|it| (it, Step::Mapped));
    for (library, step) in libraries.chain(script.map(|it| (it, Step::Script))) {
        let (name, source) = Default::default();
        let (program, library) = (program.clone(), Some(library));
        let record = Record { process, program, name, source, library, step };
        bytes.extend(record.to_bytes());
    }
    write(file, &bytes);
}

/// Notes an outcome, or with `None` that the candidate is about to be loaded.
#[cold]
#[inline(never)]
pub(super) fn append(
    file: &Path,
    candidate: &Candidate,
    outcome: Option<&Result<AcceptedDriver, Rejection>>,
) {
    let record = Record {
        process: process::id(),
        program: env::current_exe().unwrap_or_default(),
        name: candidate.name.to_string(),
        source: candidate.source.to_string(),
        library: candidate.library.clone().ok(),
        step: match outcome {
            None => Step::Loading,
            Some(Ok(driver)) => {
                Step::Accepted(driver.platforms.iter().map(|it| it.name.clone()).collect())
            }
            Some(Err(rejection)) => Step::Refused(rejection.into()),
        },
    };
    write(file, &record.to_bytes());
}

/// The file is opened each time, so that the program has no descriptor that is not its own.
fn write(file: &Path, bytes: &[u8]) {
    // The doctor makes the file, so none is left behind by a program that outlives it.
    let file = clmux_os::without_waiting().append(true).open(file);
    _ = file.and_then(|mut file| file.write_all(bytes));
}

impl Record {
    /// The whole records of a file.
    pub fn read_all(file: &[u8]) -> Vec<Self> {
        let mut fields: Vec<_> = file.split(|&byte| byte == 0).collect();
        fields.pop();
        fields.as_chunks().0.iter().filter_map(Self::from_fields).collect()
    }

    fn to_bytes(&self) -> Vec<u8> {
        fn or_empty(text: Option<&impl AsRef<OsStr>>) -> &OsStr {
            text.map(AsRef::as_ref).unwrap_or_default()
        }
        let Self { process, program, name, source, library, step } = self;
        let process = process.to_string();
        let names: String;
        let mut fields: Vec<&OsStr> = vec![
            process.as_ref(),
            program.as_ref(),
            name.as_ref(),
            source.as_ref(),
            or_empty(library.as_ref()),
        ];
        match step {
            Step::Mapped => fields.push("mapped".as_ref()),
            Step::Script => fields.push("script".as_ref()),
            Step::Loading => fields.push("loading".as_ref()),
            Step::Accepted(platforms) => {
                names =
                    platforms.iter().map(|name| name.replace('\n', " ") + "\n").collect::<String>();
                fields.extend(["accepted", &names].map(OsStr::new));
            }
            Step::Refused(Refused { code, reason, remedy, is_fault, needs, version }) => {
                let fault = if *is_fault { "fault" } else { "" };
                fields.extend(["refused", code, reason, remedy, fault].map(OsStr::new));
                fields.extend([or_empty(needs.as_ref()), or_empty(version.as_ref())]);
            }
        }
        fields.resize(FIELDS, OsStr::new(""));
        // A vendor file's line ends at a NUL, and no other field can hold one.
        fields
            .iter()
            .flat_map(|field| field.as_encoded_bytes().iter().chain(&[0]))
            .copied()
            .collect()
    }

    fn from_fields(fields: &[&[u8]; FIELDS]) -> Option<Self> {
        let [process, program, name, source, library, step, details @ ..] = *fields;
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let given = |bytes| Some(bytes).filter(|bytes: &&[u8]| !bytes.is_empty());
        let step = match (step, details) {
            (b"mapped", _) => Step::Mapped,
            (b"script", _) => Step::Script,
            (b"loading", _) => Step::Loading,
            (b"accepted", [names, ..]) => {
                Step::Accepted(text(names).split_terminator('\n').map(Into::into).collect())
            }
            (b"refused", [code, reason, remedy, fault, needs, version]) => Step::Refused(Refused {
                code: text(code),
                reason: text(reason),
                remedy: text(remedy),
                is_fault: !fault.is_empty(),
                needs: given(needs).map(path_from_bytes),
                version: given(version).map(text),
            }),
            _ => return None,
        };
        Some(Self {
            process: text(process).parse().ok()?,
            program: path_from_bytes(program),
            name: text(name),
            source: text(source),
            library: given(library).map(path_from_bytes),
            step,
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn records_are_read_back_but_for_one_that_was_cut_short(
            process: u32, text in "[ -~é]{0,9}", path in "[/a-z\n]{1,9}", cut in 1..12_usize,
        ) {
            let too_old = Rejection::Unloadable(format!("{path}: version `V' not found"));
            let steps = [Step::Mapped, Step::Loading, Step::Accepted(vec![text.clone(); 2]), Step::Refused((&too_old).into())];
            let records = steps.map(|step| {
                let (name, source, library) = (text.clone(), text.clone(), Some(path.clone().into()));
                Record { process, program: path.clone().into(), name, source, library, step }
            });
            let file: Vec<_> = records.iter().flat_map(Record::to_bytes).collect();
            prop_assert_eq!(&Record::read_all(&file), &records);
            prop_assert_eq!(&Record::read_all(&file[..file.len() - cut]), &records[..3]);
        }
    }
}
