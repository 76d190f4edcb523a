//! The parent's side of a trial: start the child, wait for its answer, and leave nothing behind.

#![forbid(unsafe_code)]

use std::io::{self, BufRead, BufReader, PipeReader, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, fmt, thread};

use clmux_icd::{Rejection, os};
use serde::de::DeserializeOwned;

use super::{Job, Variables};
use crate::refusal::Refusal;

/// Begins the line with the answer. All other lines are the driver's own.
pub(super) const MARK: &str = "\0clmux trial: ";

/// How often to look whether the child has died while a descendant keeps the pipe open.
const GLANCE: Duration = Duration::from_millis(20);
const MAX_LINE: u64 = 1 << 24;
const MAX_QUOTED: usize = 200;

/// Why a child gave no answer. It reads on from "it".
#[derive(Clone)]
pub(crate) enum Mishap {
    Died(String),
    Hung(Duration),
}

impl fmt::Display for Mishap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Died(how) => f.write_str(how),
            Self::Hung(timeout) => write!(f, "gave no answer in {} ms", timeout.as_millis()),
        }
    }
}

impl From<Mishap> for Refusal {
    fn from(mishap: Mishap) -> Self {
        Self::from(&match mishap {
            Mishap::Died(how) => Rejection::Died(how),
            Mishap::Hung(timeout) => Rejection::Hung(timeout),
        })
    }
}

pub(super) fn ask<T: DeserializeOwned>(
    job: &Job,
    variables: &Variables<'_>,
    timeout: Duration,
) -> Result<T, Mishap> {
    let (mut child, output) = start(job, variables)
        .map_err(|error| Mishap::Died(format!("could not be started: {error}")))?;
    let (lines, deadline) = (lines_of(output), Instant::now() + timeout);
    let (mut last_words, mut ended) = (Vec::new(), false);
    while Instant::now() < deadline {
        match lines.recv_timeout(GLANCE) {
            Ok(line) => match line.strip_prefix(MARK).map(serde_json::from_str) {
                Some(Ok(answer)) => {
                    os::end_family(child);
                    return Ok(answer);
                }
                _ if line.is_empty() => {}
                _ => last_words = last_words.pop().into_iter().chain([line]).collect(),
            },
            Err(_) if ended => break,
            Err(RecvTimeoutError::Disconnected) => thread::sleep(GLANCE),
            Err(RecvTimeoutError::Timeout) => {}
        }
        ended = !matches!(child.try_wait(), Ok(None));
    }
    let status = os::end_family(child);
    Err(if ended { Mishap::Died(epitaph(status, &last_words)) } else { Mishap::Hung(timeout) })
}

/// The child watches its stdin, and ends itself if we die first.
fn start(job: &Job, variables: &Variables<'_>) -> io::Result<(Child, PipeReader)> {
    let (reader, writer) = io::pipe()?;
    let mut command = Command::new(env::current_exe()?);
    command.arg("trial").arg(serde_json::to_string(job)?);
    for (name, value) in variables {
        if value.is_empty() {
            command.env_remove(name)
        } else {
            command.env(name, value)
        };
    }
    command.stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer);
    Ok((os::spawn_family(&mut command)?, reader))
}

fn lines_of(pipe: PipeReader) -> Receiver<String> {
    let (sender, receiver) = mpsc::sync_channel(16);
    thread::spawn(move || {
        let (mut pipe, mut line) = (BufReader::new(pipe), Vec::new());
        while pipe.by_ref().take(MAX_LINE).read_until(b'\n', &mut line).is_ok_and(|n| n > 0)
            && sender.send(String::from_utf8_lossy(&line).trim().to_owned()).is_ok()
        {
            line.clear();
        }
    });
    receiver
}

fn epitaph(status: Option<ExitStatus>, last_words: &[String]) -> String {
    let how = match status.map(|status| (status, os::exit_code(status))) {
        Some((_, Some(code))) => format!("exited with status {code}"),
        Some((status, None)) => format!("crashed ({status})"),
        None => "crashed or exited".to_owned(),
    };
    let quoted: String = last_words.join(" / ").chars().take(MAX_QUOTED).collect();
    if quoted.is_empty() { how } else { format!("{how}, saying \"{quoted}\"") }
}
