//! Taking signals as values, and sending them.

use std::ffi::c_int;
use std::io;
use std::mem::zeroed;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::time::Duration;

use libc::pid_t;

use crate::system::child::await_output;

/// A signal that has arrived.
#[derive(Clone, Copy)]
pub(super) struct Signal(libc::siginfo_t);

impl Signal {
    /// Takes a blocked one with this number, if one is pending.
    pub(super) fn take(number: c_int) -> Option<Self> {
        Self::take_of(&Set::of(number), Duration::ZERO)
    }

    /// Takes any that is blocked, and waits so long for one.
    pub(super) fn take_any(patience: Duration) -> Option<Self> {
        Self::take_of(&Set::all(), patience)
    }

    fn take_of(set: &Set, patience: Duration) -> Option<Self> {
        // SAFETY: zeros are a value of both structures, and the call only fills the second.
        unsafe {
            let (mut limit, mut info): (libc::timespec, _) = zeroed();
            (limit.tv_sec, limit.tv_nsec) = (patience.as_secs() as _, patience.subsec_nanos() as _);
            (libc::sigtimedwait(&set.0, &mut info, &limit) > 0).then_some(Self(info))
        }
    }

    pub(super) fn number(self) -> c_int {
        self.0.si_signo
    }

    /// `None` for one from the kernel, as the terminal's are.
    pub(super) fn sender(self) -> Option<pid_t> {
        // SAFETY: a signal with such a code has that member.
        (self.0.si_code <= 0).then(|| unsafe { self.0.si_pid() })
    }

    /// Sends it on, with its value if it has one.
    pub(super) fn pass_to(self, process: pid_t) {
        #[cfg(target_os = "linux")]
        if self.0.si_code == libc::SI_QUEUE {
            // SAFETY: a queued signal has that member, which is only a number to the kernel.
            unsafe { libc::sigqueue(process, self.number(), self.0.si_value()) };
            return;
        }
        send(process, self.number());
    }
}

/// To a process, or with a negative number to a group.
pub(super) fn send(target: pid_t, number: c_int) {
    // SAFETY: it takes numbers.
    unsafe { libc::kill(target, number) };
}

pub(super) fn is_ignored(number: c_int) -> bool {
    // SAFETY: zeros are an action, which the call only fills.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        libc::sigaction(number, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

/// Does to this process what a signal does by default: ends it, or stops it until it is continued.
pub(super) fn suffer(number: c_int) {
    // SAFETY: no handler is set, and what is put back was there before.
    let before = unsafe { libc::signal(number, libc::SIG_DFL) };
    send(std::process::id().cast_signed(), number);
    let mask = Set::of(number).apply(libc::SIG_UNBLOCK);
    mask.apply(libc::SIG_SETMASK);
    // SAFETY: as above.
    unsafe { libc::signal(number, before) };
}

/// What a process inherits, and holds while all signals are blocked.
pub(super) struct Blocked {
    mask: Set,
    on_child: libc::sighandler_t,
    /// Readable while any is pending.
    pending: OwnedFd,
}

impl Blocked {
    pub(super) fn all() -> io::Result<Self> {
        let all = Set::all();
        // SAFETY: the call only reads the set.
        let pending = unsafe { libc::signalfd(-1, &all.0, libc::SFD_CLOEXEC) };
        if pending < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the descriptor is new. With `SIGCHLD` ignored there would be no status to wait for.
        let (pending, on_child) =
            unsafe { (OwnedFd::from_raw_fd(pending), libc::signal(libc::SIGCHLD, libc::SIG_DFL)) };
        Ok(Self { mask: all.apply(libc::SIG_BLOCK), on_child, pending })
    }

    /// Returns once one is pending, and leaves it so.
    pub(super) fn await_any(&self) {
        await_output(&self.pending.as_raw_fd(), Duration::MAX);
    }

    pub(super) fn restore(&self) {
        // SAFETY: a process inherits no handler, only the default or none.
        unsafe { libc::signal(libc::SIGCHLD, self.on_child) };
        self.mask.apply(libc::SIG_SETMASK);
    }
}

struct Set(libc::sigset_t);

impl Set {
    fn all() -> Self {
        // SAFETY: zeros are a set, which the call fills.
        unsafe {
            let mut set = zeroed();
            libc::sigfillset(&mut set);
            Self(set)
        }
    }

    fn of(number: c_int) -> Self {
        // SAFETY: zeros are the empty set.
        unsafe {
            let mut set = zeroed();
            libc::sigaddset(&mut set, number);
            Self(set)
        }
    }

    /// Changes this thread's mask, and gives the old one.
    fn apply(&self, how: c_int) -> Self {
        // SAFETY: zeros are a set, which the call fills.
        unsafe {
            let mut before = zeroed();
            libc::pthread_sigmask(how, &self.0, &mut before);
            Self(before)
        }
    }
}
