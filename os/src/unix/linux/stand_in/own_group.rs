//! A program that makes a process group of its own, as `timeout` does.
//!
//! In the command's place it would lead the group that has the command's number. So the command makes
//! that group, unless it leads the job's already, and the two groups are made to act as one: they share their signals, and the terminal goes to
//! whichever wants it. A deputy of the witness stands in the new group, to see what reaches that.

use std::ffi::c_int;
use std::time::Duration;

use libc::{SIGCONT, SIGHUP, SIGKILL, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, pid_t};

use super::processes::{self, Terminal};
use super::signals::{Signal, send};

const INTERVAL: Duration = Duration::from_millis(100);

pub(super) struct OwnGroup {
    groups: Groups,
    deputy: Option<pid_t>,
}

struct Groups {
    job: pid_t,
    program: pid_t,
    terminal: Option<Terminal>,
}

fn wants_terminal(signal: c_int) -> bool {
    matches!(signal, SIGTTIN | SIGTTOU)
}

impl OwnGroup {
    /// For the witness, once the program has made its group. `in_deputy` runs first in the deputy.
    ///
    /// # Safety
    /// This process has no other thread.
    pub(super) unsafe fn follow(job: pid_t, program: pid_t, in_deputy: impl FnOnce()) -> Self {
        let groups = Groups { job, program, terminal: Terminal::open() };
        let witness = processes::own_id();
        let serve = || {
            in_deputy();
            // It cannot if the program has made a session too.
            if processes::put_in_group(processes::own_id(), program) {
                groups.serve_as_deputy(witness);
            }
        };
        // SAFETY: there is no other thread.
        let deputy = unsafe { processes::in_child(serve) }.ok();
        Self { groups, deputy }
    }

    /// For a signal that has reached the job's group.
    pub(super) fn share(&self, signal: Signal) {
        let Groups { job, program, .. } = self.groups;
        // Whoever makes a session means to outlive the terminal.
        let is_detached = signal.number() == SIGHUP && processes::leads_session(program);
        if is_detached || signal.sender().is_some() && signal.sender() == self.deputy {
            return;
        }
        // Another member of the pipeline wants the terminal.
        if wants_terminal(signal.number())
            && signal.sender().is_none()
            && self.groups.resume(program, job)
        {
            Signal::take(SIGCONT);
            return;
        }
        if signal.number() != SIGCONT || !self.groups.resume(job, program) {
            send(-program, signal.number());
        }
    }

    /// Whether the program has stopped only for want of a terminal that the job has. It then goes on.
    pub(super) fn cures_stop(&self, signal: c_int) -> bool {
        let Groups { job, program, .. } = self.groups;
        wants_terminal(signal)
            && (self.groups.resume(job, program) || self.groups.resume(program, program))
    }
}

impl Drop for OwnGroup {
    fn drop(&mut self) {
        if let Some(deputy) = self.deputy {
            send(deputy, SIGKILL);
            _ = processes::status_of(deputy, 0);
        }
        if let Some(terminal) = &self.groups.terminal {
            terminal.pass(self.groups.program, self.groups.job);
        }
    }
}

impl Groups {
    /// If `from` has the terminal, gives it to `to`, whose members may have stopped for want of it.
    fn resume(&self, from: pid_t, to: pid_t) -> bool {
        let is_passed = self.terminal.as_ref().is_some_and(|terminal| terminal.pass(from, to));
        if is_passed {
            send(-to, SIGCONT);
        }
        is_passed
    }

    fn serve_as_deputy(&self, witness: pid_t) {
        let Self { job, program, .. } = *self;
        self.resume(job, program);
        // What the witness cannot catch, it suffers with the job.
        while processes::parent_id() == witness {
            match Signal::take_any(INTERVAL) {
                None if processes::is_stopped(witness) => send(-program, SIGSTOP),
                Some(signal) if signal.sender().is_none() => {
                    self.share_from_terminal(signal.number())
                }
                _ => {}
            }
        }
        send(-program, SIGKILL);
    }

    fn share_from_terminal(&self, signal: c_int) {
        let Self { job, program, .. } = *self;
        if signal == SIGTSTP && processes::leads_session(job) {
            // No shell could continue such a job, so the kernel would not have stopped it.
            send(-program, SIGCONT);
        } else if !wants_terminal(signal) || !self.resume(job, program) {
            send(-job, signal);
        }
    }
}
