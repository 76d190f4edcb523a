//! `clmux doctor -- PROGRAM`: running the program, and gathering what its loader did.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{self, PathBuf};

use anyhow::{Context, Result};
use clmux_discovery::Rejection;
use clmux_discovery::pipeline::transcript::{Record, Step};
use serde::Serialize;

use crate::child::launch;
use crate::drivers::refusal::{Code, Refusal};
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

#[derive(Serialize)]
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
    pub(super) refusal: Option<Refusal>,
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
        let (number, executable) = (first.process, first.program.clone());
        let own: Vec<_> =
            records.extract_if(.., |it| it.process == number && it.program == executable).collect();
        let files = |step: Step| -> BTreeSet<_> {
            own.iter().filter(|it| it.step == step).filter_map(|it| it.library.clone()).collect()
        };
        let (libraries, scripts) = (files(Step::Mapped), files(Step::Script));
        let last = own.len() - 1;
        let verdicts = own
            .into_iter()
            .enumerate()
            .filter_map(|(index, record)| verdict(record, index == last));
        let drivers = verdicts.collect();
        match processes.iter_mut().find(|it| it.executable == executable && it.drivers == drivers) {
            Some(alike) => {
                alike.libraries.extend(libraries);
                alike.scripts.extend(scripts);
            }
            None => processes.push(Process { executable, libraries, scripts, drivers }),
        }
    }
    processes
}

fn verdict(Record { name, source, library, step, .. }: Record, is_last: bool) -> Option<Verdict> {
    let (platforms, refusal) = match step {
        Step::Loading if is_last => {
            let died = Refusal::from(&Rejection::Died(String::new()));
            (
                Vec::new(),
                Some(Refusal { reason: "the program ended while it was loading".into(), ..died }),
            )
        }
        Step::Mapped | Step::Script | Step::Loading => return None,
        Step::Accepted(platforms) => (platforms, None),
        Step::Refused(refused) => (Vec::new(), Some(Refusal::from(refused))),
    };
    let library = library.map(|library| library.display().to_string());
    // Most machines have no backing library, which needs no mention.
    let is_expected = refusal.as_ref().is_some_and(|it| it.code == Code::NoBackingLibrary);
    (!is_expected).then_some(Verdict { name, source, library, platforms, refusal })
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
