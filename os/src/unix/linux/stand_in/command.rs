//! The command's part: starting the program, and waiting for it.

use std::ffi::c_int;
use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{self, Command, ExitStatus};
use std::thread;
use std::time::Duration;

use libc::{SIGCHLD, SIGHUP, SIGTERM, WNOHANG, WUNTRACED, pid_t};

use super::processes::{self, leads_group, put_in_group, status_of};
use super::signals::{self, Blocked, Signal};
use super::witness::Witness;

/// How long a sender may take to signal the rest of a job's processes.
const SPREAD: Duration = Duration::from_millis(10);

/// A program that is running in this process's name. All signals are blocked from its start on.
pub struct StandIn {
    program: pid_t,
    blocked: Blocked,
    witness: Option<Witness>,
    told_to_end: Option<c_int>,
}

impl StandIn {
    /// Runs `command` in a child, which `exec` turns into the program.
    ///
    /// # Safety
    /// This process has no other thread.
    pub unsafe fn start<T>(
        command: &mut Command,
        exec: fn(&mut Command) -> io::Result<T>,
    ) -> io::Result<Self> {
        let (mut failure, mut failure_writer) = io::pipe()?;
        let blocked = Blocked::all()?;
        let become_program = || {
            blocked.restore();
            // SAFETY: it takes numbers.
            unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
            let error = exec(command).err().and_then(|error| error.raw_os_error());
            _ = failure_writer.write_all(&error.unwrap_or(libc::EINVAL).to_ne_bytes());
        };
        // SAFETY: there is no other thread.
        let program = unsafe { processes::in_child(become_program) }?;
        drop(failure_writer);
        // SAFETY: there is no other thread, and all signals are blocked.
        let witness = unsafe { Witness::start(program, command) }.ok();
        let mut error = [0; size_of::<c_int>()];
        if failure.read_exact(&mut error).is_ok() {
            return Err(io::Error::from_raw_os_error(c_int::from_ne_bytes(error)));
        }
        Ok(Self { program, blocked, witness, told_to_end: None })
    }

    /// Leaves the inherited descriptors to the program, so that whoever is at the other end sees it
    /// close them. Stderr stays, and so do those that lead to `kept`.
    pub fn leave_descriptors(&self, kept: &[&Path]) {
        let identity = |path: &Path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
        let kept = Vec::from_iter(kept.iter().filter_map(|path| identity(path)));
        let is_kept = |descriptor| {
            descriptor == libc::STDERR_FILENO
                || identity(format!("/proc/self/fd/{descriptor}").as_ref())
                    .is_some_and(|it| kept.contains(&it))
        };
        let mut unwanted = processes::descriptors();
        unwanted.retain(|&it| processes::is_inherited(it) && !is_kept(it));
        // SAFETY: nothing in Rust owns an inherited descriptor.
        unsafe { processes::let_go_of(unwanted) };
    }

    /// Waits for the program's end.
    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        loop {
            self.blocked.await_any();
            let mut status = status_of(self.program, WNOHANG)?;
            if status.is_none() {
                thread::sleep(SPREAD);
                self.leave_group_with_program();
                // First, since one of them may continue a program that has stopped.
                while let Some(signal) = Signal::take_any(Duration::ZERO) {
                    self.pass_on(signal);
                }
                status = status_of(self.program, WNOHANG | WUNTRACED)?;
            }
            let Some(status) = status else { continue };
            let Some(signal) = status.stopped_signal() else {
                self.witness = None;
                return Ok(status);
            };
            if self.witness.as_ref().is_none_or(|witness| witness.must_stop(signal)) {
                signals::suffer(signal);
            }
        }
    }

    /// For a process that goes on after the program. It takes signals as before, unless it has been
    /// told to end meanwhile: the result is then how it should.
    pub fn step_down(mut self) -> Option<ExitStatus> {
        while let Some(signal) = Signal::take_any(Duration::ZERO) {
            self.note(signal);
        }
        self.blocked.restore();
        self.told_to_end.map(ExitStatus::from_raw)
    }

    fn leave_group_with_program(&self) {
        let own = processes::own_id();
        if leads_group(self.program)
            && !leads_group(own)
            && put_in_group(own, own)
            && let Some(witness) = &self.witness
        {
            put_in_group(witness.id, own);
        }
    }

    fn note(&mut self, signal: Signal) {
        // A program's `kill 0`, and a hangup under `nohup`, are not meant for us.
        let is_from_outside = signal.sender() != Some(self.program);
        if is_from_outside
            && matches!(signal.number(), SIGTERM | SIGHUP)
            && !signals::is_ignored(signal.number())
        {
            self.told_to_end = Some(signal.number());
        }
    }

    fn pass_on(&mut self, signal: Signal) {
        self.note(signal);
        let witness = self.witness.as_ref();
        let is_our_own = match signal.sender() {
            Some(sender) => {
                sender == processes::own_id() || witness.is_some_and(|it| it.id == sender)
            }
            None => signal.number() == SIGCHLD,
        };
        if is_our_own || witness.is_some_and(|witness| witness.also_got(signal.number())) {
            return;
        }
        match (signal.sender(), processes::parent_id()) {
            // The first process of a container has no parent.
            (Some(sender), 0) if sender == self.program => {}
            (Some(sender), parent) if sender == self.program => signal.pass_to(parent),
            _ => signal.pass_to(self.program),
        }
    }
}

/// Exits with the program's code, or dies by its signal.
pub fn end_as(status: ExitStatus) -> ! {
    if let Some(signal) = status.signal() {
        // SAFETY: the limit outlives its call. The core file that matters is the program's.
        unsafe {
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            libc::prctl(libc::PR_SET_DUMPABLE, 0);
        }
        signals::suffer(signal);
    }
    // The first process of a container cannot die by its own signal.
    process::exit(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1))
}
