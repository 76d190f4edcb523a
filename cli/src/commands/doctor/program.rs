//! `clmux doctor -- PROGRAM`: running the program, and gathering what its loader did.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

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
    #[cfg(unix)]
    #[serde(skip)]
    pub(super) linker_log: os::LinkerLog,
}

#[derive(PartialEq, Serialize)]
pub(crate) struct OwnLoader {
    pub(super) name: String,
    pub(super) asked_by: String,
    /// `None` if there is no library of that name.
    pub(super) path: Option<String>,
}

#[derive(PartialEq, Serialize)]
pub(crate) struct Process {
    #[serde(serialize_with = "crate::text::serialize_path")]
    pub(super) executable: PathBuf,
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
    let folder = tempfile::tempdir().context("cannot make a folder for the program's report")?;
    let transcript = folder.path().join("transcript");
    File::create(&transcript)?;
    let mut command = launch::on_our_loader(prefix, words)?;
    command.env("CLMUX_TRANSCRIPT", &transcript).stdout(io::stderr());
    #[cfg(unix)]
    os::LinkerLog::request(&mut command, folder.path());
    let status = os::outlive(&mut command).with_context(|| format!("cannot run {:?}", words[0]))?;

    let run = ProgramRun {
        command: words.iter().map(|word| word.display().to_string()).collect(),
        ended: status.to_string(),
        succeeded: status.success(),
        loaders: Vec::new(),
        processes: processes(Record::read_all(&fs::read(transcript)?)),
        #[cfg(unix)]
        linker_log: os::LinkerLog::read(folder.path()),
    };
    #[cfg(unix)]
    let run = ProgramRun { loaders: own_loaders(&run, words), ..run };
    Ok(run)
}

fn processes(mut records: Vec<Record>) -> Vec<Process> {
    let mut processes = Vec::new();
    while let Some(first) = records.first() {
        let (number, executable) = (first.process, first.program.clone());
        let own: Vec<_> =
            records.extract_if(.., |it| it.process == number && it.program == executable).collect();
        let last = own.len() - 1;
        let verdicts = own
            .into_iter()
            .enumerate()
            .filter_map(|(index, record)| verdict(record, index == last));
        let process = Process { drivers: verdicts.collect(), executable };
        if !processes.contains(&process) {
            processes.push(process);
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
        Step::Loading => return None,
        Step::Accepted(platforms) => (platforms, None),
        Step::Refused(refused) => (Vec::new(), Some(Refusal::from(refused))),
    };
    let library = library.map(|library| library.display().to_string());
    // Most machines have no backing library, which needs no mention.
    let is_expected = refusal.as_ref().is_some_and(|it| it.code == Code::NoBackingLibrary);
    (!is_expected).then_some(Verdict { name, source, library, platforms, refusal })
}

/// The dynamic linker logs no request for a library that is loaded already, as ours was. So what
/// is linked to a loader is read from the files, and a plain `dlopen` of its name is assumed.
#[cfg(unix)]
fn own_loaders(run: &ProgramRun, words: &[OsString]) -> Vec<OwnLoader> {
    use std::path::Path;

    use clmux_discovery::system::LOADER_NAME;

    let started = os::executed(words).map(|(file, _)| file);
    let mut executables: Vec<_> =
        run.processes.iter().map(|it| &it.executable).chain(&started).collect();
    executables.dedup();
    let Some(&first) = executables.first() else { return Vec::new() };
    let is_loader = |name: &Path| {
        name.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"libOpenCL"))
    };

    // A driver that links to a loader is not the program's doing.
    let drivers: Vec<_> = run.linker_log.opened.iter().filter(|(_, by)| is_loader(by)).collect();
    let is_driver = |file: &Path| drivers.iter().any(|(name, _)| file.ends_with(name));
    let files =
        executables.iter().copied().chain(&run.linker_log.libraries).filter(|it| !is_driver(it));
    let linked = files.flat_map(|file| {
        os::Links::of(file).unwrap_or_default().needed.into_iter().map(|name| (name, file.clone()))
    });
    let mut requests: Vec<_> =
        linked.chain(run.linker_log.opened.clone()).filter(|(name, _)| is_loader(name)).collect();
    if requests.is_empty() && !run.processes.is_empty() {
        requests.push((LOADER_NAME.into(), first.clone()));
    }

    let (program, mut loaders) = (os::Links::of(first).unwrap_or_default(), Vec::new());
    for (name, asker) in requests {
        // The log has the program by the name that started it.
        let asker = if clmux_os::is_bare(&asker) { first.clone() } else { asker };
        let files = os::Links::of(&asker).unwrap_or_default().files_for(&name, &program);
        let [name, asked_by] = [name, asker].map(|path| path.display().to_string());
        let loader =
            OwnLoader { name, asked_by, path: files.first().map(|it| it.display().to_string()) };
        if !loaders.contains(&loader) {
            loaders.push(loader);
        }
    }
    loaders
}
