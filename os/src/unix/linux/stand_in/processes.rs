//! Processes, their groups, their descriptors and their terminal.

use std::ffi::{CStr, c_int};
use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::FileExt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use libc::pid_t;

use crate::system::files::without_waiting;

/// # Safety
/// This process has no other thread.
pub(super) unsafe fn in_child(work: impl FnOnce()) -> io::Result<pid_t> {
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

/// What has become of a child, as `waitpid` with these options tells.
pub(super) fn status_of(child: pid_t, options: c_int) -> io::Result<Option<ExitStatus>> {
    let mut status = 0;
    // SAFETY: it only fills `status`.
    match unsafe { libc::waitpid(child, &mut status, options) } {
        0 => Ok(None),
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(Some(ExitStatus::from_raw(status))),
    }
}

pub(super) fn own_id() -> pid_t {
    std::process::id().cast_signed()
}

pub(super) fn parent_id() -> pid_t {
    std::os::unix::process::parent_id().cast_signed()
}

pub(super) fn leads_group(process: pid_t) -> bool {
    // SAFETY: it takes a number.
    unsafe { libc::getpgid(process) == process }
}

pub(super) fn leads_session(process: pid_t) -> bool {
    // SAFETY: it takes a number.
    unsafe { libc::getsid(process) == process }
}

/// For this process or a child of it. It says whether that could be done.
pub(super) fn put_in_group(process: pid_t, group: pid_t) -> bool {
    // SAFETY: it takes numbers.
    unsafe { libc::setpgid(process, group) == 0 }
}

/// By a signal, and not by a debugger.
pub(super) fn is_stopped(process: pid_t) -> bool {
    let status = fs::read(format!("/proc/{process}/stat")).unwrap_or_default();
    // The state follows the name, which may have any characters.
    status.rsplit(|&byte| byte == b')').next().is_some_and(|rest| rest.starts_with(b" T"))
}

/// Gives this process another name, and `words` for its command line, as far as they fit.
pub(super) fn rename(name: &CStr, words: &[u8]) {
    // SAFETY: the name is a C string.
    unsafe { libc::prctl(libc::PR_SET_NAME, name.as_ptr()) };
    let Some(line) = command_line() else { return };
    let mut words = words.to_vec();
    words.resize((line.end - line.start) as usize, 0);
    _ = File::options()
        .write(true)
        .open("/proc/self/mem")
        .and_then(|memory| memory.write_all_at(&words, line.start));
}

/// Where it lies in this process.
fn command_line() -> Option<Range<u64>> {
    /// `arg_start`, counted from the field after the name.
    const FIELD: usize = 45;
    let status = fs::read_to_string("/proc/self/stat").ok()?;
    let mut fields = status.rsplit(") ").next()?.split(' ').skip(FIELD);
    Some(fields.next()?.parse().ok()?..fields.next()?.parse().ok()?)
}

pub(super) fn descriptors() -> Vec<RawFd> {
    let Ok(entries) = fs::read_dir("/proc/self/fd") else { return vec![0, 1, 2] };
    entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect()
}

/// Whether it is open, and would outlast an `exec`. None that Rust opens does.
pub(super) fn is_inherited(descriptor: RawFd) -> bool {
    // SAFETY: it only asks.
    unsafe { libc::fcntl(descriptor, libc::F_GETFD) == 0 }
}

/// Lets go of the files behind these descriptors. The numbers stay taken, by `/dev/null`.
///
/// # Safety
/// Nothing in this process is going to use those files.
pub(super) unsafe fn let_go_of(descriptors: impl IntoIterator<Item = RawFd>) {
    let Ok(nothing) = File::options().read(true).write(true).open("/dev/null") else { return };
    for descriptor in descriptors {
        // SAFETY: the descriptor stays open, and the caller has no use for its file.
        unsafe { libc::dup2(nothing.as_raw_fd(), descriptor) };
    }
}

/// The controlling terminal.
pub(super) struct Terminal(File);

impl Terminal {
    pub(super) fn open() -> Option<Self> {
        without_waiting().read(true).open("/dev/tty").ok().map(Self)
    }

    pub(super) fn belongs_to(&self, group: pid_t) -> bool {
        // SAFETY: it takes a number.
        unsafe { libc::tcgetpgrp(self.0.as_raw_fd()) == group }
    }

    /// Gives it to the group `to` if `from` has it, and says whether it did. `SIGTTOU` is blocked.
    pub(super) fn pass(&self, from: pid_t, to: pid_t) -> bool {
        // SAFETY: it takes numbers.
        self.belongs_to(from) && unsafe { libc::tcsetpgrp(self.0.as_raw_fd(), to) } == 0
    }
}
