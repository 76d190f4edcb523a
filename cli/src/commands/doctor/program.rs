//! `clmux doctor -- PROGRAM`: running the program, and gathering what its loader did.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{self, PathBuf};

use anyhow::{Context, Result};
use clmux_discovery::pipeline::transcript::{Event, Record};
use clmux_discovery::{Code, Rejection};
use serde::Serialize;

use crate::child::launch;
use crate::drivers::refusal;
use crate::os;
use crate::prefix::Prefix;

/// This is part of the JSON's shape.
#[derive(Serialize)]
pub(crate) struct ProgramRun {
    pub(super) command: Vec<String>,
    /// How it ended, as in `exit status: 1`.
    pub(super) ended: String,
    pub(super) succeeded: bool,
    /// What it asks for, and would have got without clmux.
    pub(super) loaders: Vec<OwnLoader>,
    /// Those that started the loader. Processes that fared alike count as one.
    pub(super) processes: Vec<Process>,
}

#[derive(PartialEq, Serialize)]
pub(crate) struct OwnLoader {
    pub(super) name: String,
    pub(super) asked_by: String,
    /// `None` if there is no library of that name.
    pub(super) path: Option<String>,
}

#[derive(Default, Serialize)]
pub(crate) struct Process {
    #[serde(serialize_with = "crate::text::serialize_path")]
    pub(super) executable: PathBuf,
    /// Those that it had before any driver was loaded.
    #[serde(skip)]
    pub(super) libraries: BTreeSet<PathBuf>,
    /// What it interprets.
    #[serde(skip)]
    scripts: BTreeSet<PathBuf>,
    pub(super) drivers: Vec<Verdict>,
}

#[derive(PartialEq, Serialize)]
pub(crate) struct Verdict {
    pub(super) name: String,
    pub(super) source: String,
    pub(super) library: Option<String>,
    pub(super) platforms: Vec<String>,
    #[serde(serialize_with = "refusal::or_null")]
    pub(super) refusal: Option<Rejection>,
}

impl ProgramRun {
    pub(super) fn verdicts(&self) -> impl Iterator<Item = &Verdict> {
        self.processes.iter().flat_map(|process| &process.drivers)
    }

    pub(super) fn got_a_platform(&self) -> bool {
        self.verdicts().any(|verdict| !verdict.platforms.is_empty())
    }
}

pub(super) fn run(prefix: &Prefix, words: &[OsString]) -> Result<ProgramRun> {
    let folder = os::private_folder().context("cannot make a folder for the program's report")?;
    let transcript = path::absolute(folder.path().join("transcript"))?;
    File::create(&transcript)?;
    let mut command = launch::on_our_loader(prefix, words)?;
    command.env("CLMUX_TRANSCRIPT", &transcript).stdout(io::stderr());
    let (status, _folder) = launch::outlive(&mut command, folder)
        .with_context(|| format!("cannot run {:?}", words[0]))?;

    let processes = processes(Record::read_all(&fs::read(transcript)?));
    Ok(ProgramRun {
        command: words.iter().map(|word| word.display().to_string()).collect(),
        ended: status.to_string(),
        succeeded: status.success(),
        loaders: own_loaders(&processes, words),
        processes,
    })
}

fn processes(mut records: Vec<Record>) -> Vec<Process> {
    let mut processes = Vec::<Process>::new();
    while let Some(first) = records.first() {
        let (number, executable) = (first.process, first.executable.clone());
        let own = records.extract_if(.., |it| it.process == number && it.executable == executable);
        let process = process(executable.clone().into(), own.map(|it| it.event).collect());
        let is_alike = |other: &&mut Process| {
            other.executable == process.executable && other.drivers == process.drivers
        };
        if let Some(alike) = processes.iter_mut().find(is_alike) {
            alike.libraries.extend(process.libraries);
            alike.scripts.extend(process.scripts);
        } else {
            processes.push(process);
        }
    }
    processes
}

fn process(executable: PathBuf, events: Vec<Event>) -> Process {
    let mut process = Process { executable, ..Process::default() };
    let mut events = events.into_iter().peekable();
    while let Some(event) = events.next() {
        match event {
            Event::Started { libraries, script } => {
                process.libraries.extend(libraries.into_iter().map(PathBuf::from));
                process.scripts.extend(script.map(PathBuf::from));
            }
            Event::Candidate { name, source, library, outcome } => {
                let (platforms, refusal) = match outcome {
                    None if events.peek().is_some() => continue,
                    None => (Vec::new(), Some(Rejection::EndedTheProgram)),
                    // Most machines have no backing library, which needs no mention.
                    Some(Err(rejection)) if rejection.code() == Code::NoBackingLibrary => continue,
                    Some(Err(rejection)) => (Vec::new(), Some(rejection)),
                    Some(Ok(platforms)) => (platforms, None),
                };
                process.drivers.push(Verdict { name, source, library, platforms, refusal });
            }
        }
    }
    process
}

#[cfg(unix)]
fn own_loaders(processes: &[Process], words: &[OsString]) -> Vec<OwnLoader> {
    use super::requests::{self, Request};

    let mut requests = Vec::new();
    for Process { executable, libraries, scripts, .. } in processes {
        requests.extend(requests::of_process(executable, libraries, scripts));
    }
    if processes.is_empty() {
        requests = requests::of_unreached(words);
    }
    let mut loaders = Vec::new();
    for Request { name, asker, file } in requests {
        let [name, asked_by] = [name, asker].map(|path| path.display().to_string());
        let loader = OwnLoader { name, asked_by, path: file.map(|it| it.display().to_string()) };
        if !loaders.contains(&loader) {
            loaders.push(loader);
        }
    }
    loaders
}

/// Only ELF files are looked into.
#[cfg(windows)]
fn own_loaders(_processes: &[Process], _words: &[OsString]) -> Vec<OwnLoader> {
    Vec::new()
}
