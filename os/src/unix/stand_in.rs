//! Standing in for a program: waiting for it, passing signals on, and ending as it did.

use std::ffi::c_int;
use std::io::{self, Read, Write};
use std::mem::zeroed;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{self, Command, ExitStatus};
use std::ptr::null_mut;
use std::thread;
use std::time::Duration;

use libc::{
    SIGABRT, SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU,
};

const AWAITED: [c_int; 10] =
    [SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU];

/// How long a sender may take to signal the rest of a job's processes.
const SPREAD: Duration = Duration::from_millis(10);

/// Runs `command` in a child, which `exec` turns into the program, and waits for its end. A signal
/// that is sent to this process alone is passed on. Those signals stay blocked afterwards.
///
/// # Safety
/// This process has no other thread.
pub unsafe fn stand_in_for<T>(
    command: &mut Command,
    exec: fn(&mut Command) -> io::Result<T>,
) -> io::Result<ExitStatus> {
    let awaited = set_of(&AWAITED);
    // SAFETY: `mask` is filled before it is read, and no handler is set. With `SIGCHLD` ignored
    // there would be no status to wait for.
    let (mask, on_child) = unsafe {
        let mut mask = zeroed();
        libc::sigprocmask(libc::SIG_BLOCK, &raw const awaited, &raw mut mask);
        (mask, libc::signal(SIGCHLD, libc::SIG_DFL))
    };
    let (mut failure, mut failure_writer) = io::pipe()?;
    // SAFETY: there is no other thread, and the child puts back what this process inherited.
    let program = unsafe {
        in_child(|| {
            libc::signal(SIGCHLD, on_child);
            libc::sigprocmask(libc::SIG_SETMASK, &raw const mask, null_mut());
            #[cfg(target_os = "linux")]
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            let error = exec(command).err().and_then(|error| error.raw_os_error());
            _ = failure_writer.write_all(&error.unwrap_or(libc::EINVAL).to_ne_bytes());
        })?
    };
    drop(failure_writer);
    let mut error = [0; size_of::<c_int>()];
    if failure.read_exact(&mut error).is_ok() {
        return Err(io::Error::from_raw_os_error(c_int::from_ne_bytes(error)));
    }
    // SAFETY: there is no other thread.
    let witness = unsafe { Witness::start() };
    loop {
        let mut status = 0;
        // SAFETY: it only fills `status`.
        match unsafe { libc::waitpid(program, &raw mut status, libc::WNOHANG) } {
            0 => {}
            -1 => return Err(io::Error::last_os_error()),
            _ => return Ok(ExitStatus::from_raw(status)),
        }
        let signal = take_signal(&awaited);
        if signal != SIGCHLD && !witness.as_ref().is_ok_and(|witness| witness.also_got(signal)) {
            // SAFETY: the child has not been reaped, so the number is still its own.
            unsafe { libc::kill(program, signal) };
        }
    }
}

/// Exits with the program's code, or dies by its signal.
pub fn end_as(status: ExitStatus) -> ! {
    if let Some(signal) = status.signal() {
        // SAFETY: each pointer outlives its call. The core file that matters is the program's.
        unsafe {
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            #[cfg(target_os = "linux")]
            libc::prctl(libc::PR_SET_DUMPABLE, 0);
            libc::signal(signal, libc::SIG_DFL);
            libc::sigprocmask(libc::SIG_UNBLOCK, &set_of(&[signal]), null_mut());
            libc::raise(signal);
        }
    }
    // The first process of a container cannot die by its own signal.
    process::exit(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1))
}

/// An idle process beside the program. A signal that reaches it too went to the whole job, as
/// Ctrl-C does, and so the program has had it already. Nothing in a signal itself tells that.
struct Witness(UnixStream, libc::pid_t);

impl Witness {
    /// # Safety
    /// This process has no other thread.
    unsafe fn start() -> io::Result<Self> {
        let (ours, mut theirs) = UnixStream::pair()?;
        let mut ours = Some(ours);
        let testify = || {
            ours = None;
            // So that a signal to each process of our name does not pass for one to the job.
            #[cfg(target_os = "linux")]
            // SAFETY: the name is a C string.
            unsafe {
                libc::prctl(libc::PR_SET_NAME, c"signal-witness".as_ptr())
            };
            let mut signal = [0];
            while theirs.read_exact(&mut signal).is_ok() {
                thread::sleep(SPREAD);
                _ = theirs.write_all(&[take_if_pending(signal[0].into()).into()]);
            }
        };
        // SAFETY: there is no other thread.
        let process = unsafe { in_child(testify) }?;
        ours.map(|ours| Self(ours, process)).ok_or(io::ErrorKind::Other.into())
    }

    fn also_got(&self, signal: c_int) -> bool {
        let mut answer = [0];
        (&self.0)
            .write_all(&[signal as u8])
            .and_then(|()| (&self.0).read_exact(&mut answer))
            .is_ok()
            && answer == [1]
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        // SAFETY: it is our child, and has not been reaped.
        unsafe {
            libc::kill(self.1, libc::SIGKILL);
            libc::waitpid(self.1, null_mut(), 0);
        }
    }
}

/// # Safety
/// This process has no other thread.
unsafe fn in_child(work: impl FnOnce()) -> io::Result<libc::pid_t> {
    // SAFETY: with no other thread, the child inherits no lock that is held.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        0 => {
            work();
            // SAFETY: it ends the child without the parent's destructors.
            unsafe { libc::_exit(0) }
        }
        child => Ok(child),
    }
}

fn set_of(signals: &[c_int]) -> libc::sigset_t {
    // SAFETY: the set is emptied before it is added to.
    unsafe {
        let mut set = zeroed();
        libc::sigemptyset(&raw mut set);
        signals.iter().for_each(|&signal| _ = libc::sigaddset(&raw mut set, signal));
        set
    }
}

fn take_signal(blocked: &libc::sigset_t) -> c_int {
    let mut signal = SIGCHLD;
    // SAFETY: it only fills `signal`.
    unsafe { libc::sigwait(blocked, &raw mut signal) };
    signal
}

fn take_if_pending(signal: c_int) -> bool {
    let mut pending = set_of(&[]);
    // SAFETY: both only use the set.
    let is_pending = unsafe {
        libc::sigpending(&raw mut pending) == 0
            && libc::sigismember(&raw const pending, signal) == 1
    };
    is_pending && take_signal(&set_of(&[signal])) == signal
}
