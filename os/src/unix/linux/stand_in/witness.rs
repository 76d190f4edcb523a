//! An idle process beside the command, which sees what the command cannot.
//!
//! A signal that reaches it too went to the whole job, as Ctrl-C does, and so the program has had
//! it already. Nothing in a signal itself tells that. It also sees the command stopped or killed.

use std::ffi::{OsStr, c_int};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::time::{Duration, Instant};

use libc::{SIGCHLD, SIGCONT, SIGKILL, SIGSTOP, pid_t};

use super::own_group::OwnGroup;
use super::processes::{self, is_stopped, leads_group};
use super::signals::{Signal, send};
use crate::system::child::await_output;

/// It looks around often at first, which is when programs make their groups.
const SHORTEST_NAP: Duration = Duration::from_millis(2);
const LONGEST_NAP: Duration = Duration::from_millis(100);

/// The command's questions. A signal's number follows each, and the answer is yes or no.
const ALSO_GOT: u8 = 0;
const MUST_STOP: u8 = 1;
const GOODBYE: u8 = 2;

pub(super) struct Witness {
    pub(super) id: pid_t,
    socket: UnixStream,
}

impl Witness {
    /// # Safety
    /// This process has no other thread, and has blocked all signals.
    pub(super) unsafe fn start(program: pid_t, its_words: &Command) -> io::Result<Self> {
        let ((socket, its_socket), command) = (UnixStream::pair()?, processes::own_id());
        let testify = || {
            // Whoever picks processes by name, or by words, is to pick it just when they pick the program.
            let words = ["witness".as_ref(), its_words.get_program()]
                .into_iter()
                .chain(its_words.get_args());
            processes::rename(
                c"signal-witness",
                Vec::from_iter(words).join(OsStr::new("\0")).as_encoded_bytes(),
            );
            let others =
                processes::descriptors().into_iter().filter(|&it| it != its_socket.as_raw_fd());
            // SAFETY: the child uses nothing that it has inherited but its socket.
            unsafe { processes::let_go_of(others) };
            Watch { command, program, socket: &its_socket, own_group: None, were_stopped: false }
                .keep();
        };
        // SAFETY: there is no other thread.
        let id = unsafe { processes::in_child(testify) }?;
        Ok(Self { id, socket })
    }

    pub(super) fn also_got(&self, signal: c_int) -> bool {
        if signal == SIGCONT {
            // It may have been stopped with the job, and the command alone continued.
            send(self.id, SIGCONT);
        }
        self.ask(ALSO_GOT, signal).unwrap_or(false)
    }

    /// Whether the command is to stop, now that the program has by this signal.
    pub(super) fn must_stop(&self, signal: c_int) -> bool {
        self.ask(MUST_STOP, signal).unwrap_or(true)
    }

    fn ask(&self, question: u8, signal: c_int) -> io::Result<bool> {
        let mut answer = [0];
        (&self.socket).write_all(&[question, signal as u8])?;
        (&self.socket).read_exact(&mut answer)?;
        Ok(answer == [1])
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        send(self.id, SIGCONT);
        _ = self.ask(GOODBYE, 0);
        _ = processes::status_of(self.id, 0);
    }
}

/// The witness's own side.
struct Watch<'a> {
    command: pid_t,
    program: pid_t,
    socket: &'a UnixStream,
    own_group: Option<OwnGroup>,
    /// Whether the command and the program have been stopped together.
    were_stopped: bool,
}

impl Watch<'_> {
    fn keep(mut self) {
        let start = Instant::now();
        loop {
            let has_question =
                await_output(self.socket, (start.elapsed() / 4).clamp(SHORTEST_NAP, LONGEST_NAP));
            self.follow_own_group();
            if !has_question {
                self.follow_stops();
                continue;
            }
            let mut question = [0; 2];
            if self.socket.read_exact(&mut question).is_err() {
                // The command was killed. A program that has changed its user is not killed with it.
                return send(self.program, SIGKILL);
            }
            let answer = match question {
                [ALSO_GOT, signal] => self.also_got(signal.into()),
                [MUST_STOP, signal] => self.must_stop(signal.into()),
                _ => return,
            };
            _ = self.socket.write_all(&[answer.into()]);
        }
    }

    fn also_got(&self, number: c_int) -> bool {
        let Some(signal) = Signal::take(number).filter(|it| it.sender() != Some(self.command))
        else {
            return false;
        };
        match &self.own_group {
            Some(group) if leads_group(self.program) => group.share(signal),
            _ => {}
        }
        true
    }

    fn must_stop(&mut self, signal: c_int) -> bool {
        self.were_stopped = !self.own_group.as_ref().is_some_and(|group| group.cures_stop(signal));
        self.were_stopped
    }

    fn follow_own_group(&mut self) {
        if self.own_group.is_some() || !leads_group(self.program) {
            return;
        }
        if !leads_group(self.command) {
            // Only the command can move itself, which it does whenever it wakes.
            send(self.command, SIGCHLD);
        } else {
            // SAFETY: the deputy has no use for the socket.
            let in_deputy = || unsafe { processes::let_go_of([self.socket.as_raw_fd()]) };
            // SAFETY: the witness starts no thread.
            self.own_group =
                Some(unsafe { OwnGroup::follow(self.command, self.program, in_deputy) });
        }
    }

    /// A stopped command can pass nothing on, and cannot see the program continued or killed.
    fn follow_stops(&mut self) {
        if !is_stopped(self.command) {
            self.were_stopped = false;
        } else if is_stopped(self.program) {
            self.were_stopped = true;
        } else if self.were_stopped {
            send(self.command, SIGCONT);
        } else if is_stopped(self.command) {
            send(self.program, SIGSTOP);
        }
    }
}
