//! A child process that leaves nothing behind.

use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

/// Starts a child at the head of a family of its own, to which its descendants belong.
pub fn spawn_family(command: &mut Command) -> io::Result<Child> {
    command.process_group(0).spawn()
}

/// Ends the child and its descendants. The status is unknown if the program reaps all children.
pub fn end_family(mut child: Child) -> Option<ExitStatus> {
    // SAFETY: it takes numbers. A group's number is not reused while the group has a member.
    unsafe { libc::killpg(child.id().cast_signed(), libc::SIGKILL) };
    child.wait().ok()
}

/// Ends this process at once, with its descendants if it heads a family.
pub fn end_own_family() -> ! {
    // SAFETY: they take numbers. No other group can have this process's number.
    unsafe {
        libc::killpg(libc::getpid(), libc::SIGKILL);
        libc::_exit(1)
    }
}

/// The status that the process gave itself, unless it crashed.
pub fn exit_code(status: ExitStatus) -> Option<i32> {
    status.code()
}

/// Waits at most `patience`, and says whether a read would now return at once.
pub(crate) fn await_output(pipe: &impl AsRawFd, patience: Duration) -> bool {
    let mut request = libc::pollfd { fd: pipe.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: there is one request.
    unsafe { libc::poll(&mut request, 1, patience.as_millis().try_into().unwrap_or(i32::MAX)) > 0 }
}
