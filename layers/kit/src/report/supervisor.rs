//! Talking to the command that started the program and waits for its end.
//!
//! That command names a private folder in `CLMUX_SUPERVISOR`, where a layer leaves its [`Journal`].
//! `CLMUX_SUPERVISOR_NAME` wins over that variable, so that one such command can run another. `NAME`
//! is the last word of the layer's name, in capitals. When the program has ended, the command calls
//! the layer's export `clmuxPostMortem`. The verdict goes another way, to each command's mailbox.

#![forbid(unsafe_code)]

use std::fs;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use clmux_os::mailbox::{self, Message};

use super::journal::{Journal, journal_ending};
use super::{commands, settings};

/// How long the processes that were signalled with the program may take to follow it.
const GRACE: Duration = Duration::from_secs(1);

/// Tells the supervisor, if there is one, that the run has failed: for its `--error-exitcode`.
pub fn note_failure() {
    static IS_NOTED: AtomicBool = AtomicBool::new(false);
    if !IS_NOTED.swap(true, Relaxed) {
        commands::tell(Message::Failed);
    }
}

/// Whether this process's stderr is that of the command, and not one that a test runner captures.
/// It is `None` unless the process runs under a command that reads letters.
pub fn shares_stderr() -> Option<bool> {
    let commands = settings::text(mailbox::STDERR_VARIABLE)?;
    Some(mailbox::stderr_identity() == Some(commands))
}

/// Sends the layer's own command a line of up to 64 KiB, and says whether it has arrived.
pub fn send_letter(text: &str) -> bool {
    commands::send_letter(text)
}

/// Shows `post_mortem` the journal of each process that has ended. One that lives on, as a daemon
/// does, reports for itself.
pub(crate) fn examine(mailbox: &Path, post_mortem: fn(&'static Journal) -> bool) {
    commands::add_mailbox(mailbox);
    let Some(folder) = mailbox.parent() else { return };
    let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let ending = journal_ending();
    let mut journals: Vec<_> =
        files.filter(|path| path.to_string_lossy().ends_with(&ending)).collect();
    journals.sort();
    let deadline = Instant::now() + GRACE;
    while !journals.is_empty() && Instant::now() < deadline {
        journals.retain(|path| match Journal::of_ended_process(path) {
            Some(journal) => {
                if !journal.is_discarded() {
                    if post_mortem(journal) {
                        note_failure();
                    }
                    commands::tell(Message::Closed);
                }
                false
            }
            None => path.exists(),
        });
        if !journals.is_empty() {
            thread::sleep(GRACE / 100);
        }
    }
}
