//! Running other people's code in a child process, which may crash, exit or hang.
//!
//! The child answers on stdout, in records that begin and end with a NUL. Its exit status proves
//! nothing: a library may call `exit(0)`, and our host may reap children that are not its own.

#![forbid(unsafe_code)]

use std::io::{self, Read};
use std::process::ExitStatus;
use std::sync::Barrier;
use std::time::{Duration, Instant};
use std::{fmt, thread};

use crate::system::{ProcessGroup, await_output, end_own_process_group, exit_code};
use crate::types::Invocation;

/// How often to look whether the child has died while a descendant keeps the pipe open.
const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// Of a longer record, the start is dropped.
const LONGEST_RECORD: usize = 1 << 24;
const LONGEST_QUOTE: usize = 200;

/// Why a child gave no answer. As text, it reads on from "it".
#[derive(Clone)]
pub enum ChildFailure {
    NotStarted(String),
    Died {
        /// Unknown if the program reaps all children.
        status: Option<ExitStatus>,
        /// The end of what it printed.
        last_words: String,
    },
    Hung(Duration),
}

impl fmt::Display for ChildFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (status, last_words) = match self {
            Self::NotStarted(error) => return write!(f, "could not be started: {error}"),
            Self::Hung(timeout) => {
                return write!(f, "gave no answer in {} ms", timeout.as_millis());
            }
            Self::Died { status, last_words } => (status, last_words),
        };
        match status.map(|status| (status, exit_code(status))) {
            Some((_, Some(code))) => write!(f, "exited with status {code}")?,
            Some((status, None)) => write!(f, "crashed ({status})")?,
            None => f.write_str("crashed or exited")?,
        }
        if last_words.is_empty() { Ok(()) } else { write!(f, ", saying \"{last_words}\"") }
    }
}

/// Starts a child and gives each of its records to `listen`, until that has its answer. Then, or
/// at the time limit, the child is ended with all its descendants.
pub fn supervise<T>(
    invocation: &Invocation<'_>,
    timeout: Duration,
    mut listen: impl FnMut(&[u8]) -> Option<T>,
) -> Result<T, ChildFailure> {
    let (mut group, mut output) = ProcessGroup::start(invocation)
        .map_err(|error| ChildFailure::NotStarted(error.to_string()))?;
    let (deadline, mut record, mut chunk) = (Instant::now() + timeout, Vec::new(), vec![0; 4096]);
    while let Some(time_left) = deadline.checked_duration_since(Instant::now()) {
        let has_ended = group.leader_has_ended();
        let patience = if has_ended { Duration::ZERO } else { time_left.min(POLL_INTERVAL) };
        let count = match await_output(&output, patience).then(|| output.read(&mut chunk)) {
            Some(Ok(count @ 1..)) => count,
            _ if has_ended => {
                let (status, last_words) = (group.end(), last_lines(&record));
                return Err(ChildFailure::Died { status, last_words });
            }
            // It has closed its output, and is probably about to end.
            Some(Ok(0)) => {
                thread::sleep(Duration::from_millis(1));
                0
            }
            _ => 0,
        };
        for piece in chunk[..count].split_inclusive(|&byte| byte == 0) {
            record.extend(piece);
            if record.pop_if(|last| *last == 0).is_some() {
                if let Some(answer) = listen(&record) {
                    group.end();
                    return Ok(answer);
                }
                record.clear();
            } else if record.len() > LONGEST_RECORD {
                record.drain(..LONGEST_RECORD / 2);
            }
        }
    }
    group.end();
    Err(ChildFailure::Hung(timeout))
}

fn last_lines(output: &[u8]) -> String {
    let lines = output.rsplit(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    let mut last: Vec<_> = lines.filter(|line| !line.is_empty()).take(2).collect();
    last.reverse();
    String::from_utf8_lossy(&last.join(&b" / "[..])).chars().take(LONGEST_QUOTE).collect()
}

/// For the child: ends it when its stdin closes, whose other end the parent holds.
///
/// It returns only once the watch has begun. A new thread may need the dynamic linker's lock,
/// which a library that hangs while it loads would keep.
pub fn end_with_the_parent() {
    static WATCHING: Barrier = Barrier::new(2);
    thread::spawn(|| {
        let mut stdin = io::stdin().lock();
        WATCHING.wait();
        // On Windows, a read that blocks would block a DLL that asks what its stdin is.
        while !await_output(&stdin, Duration::MAX) {}
        _ = stdin.read(&mut [0]);
        end_own_process_group();
    });
    WATCHING.wait();
}
