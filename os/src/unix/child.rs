//! A child process that leaves nothing behind.

use std::ffi::{CString, OsStr};
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;
use std::{env, iter};

use crate::types::Invocation;

/// A child, as the leader of a new process group, and its descendants.
pub(crate) struct ProcessGroup {
    leader: libc::pid_t,
    /// Once it is reaped, with its status unless someone else got that.
    reaped: Option<Option<ExitStatus>>,
    /// The child watches this, and ends itself if we die first.
    _stdin: PipeWriter,
}

impl ProcessGroup {
    /// Also gives what the child writes to stdout and stderr.
    pub(crate) fn start(invocation: &Invocation<'_>) -> io::Result<(Self, PipeReader)> {
        let Invocation { program, arguments, variables } = *invocation;
        let ((its_input, _stdin), (output, its_output)) = (io::pipe()?, io::pipe()?);
        let words = iter::once(program.as_os_str()).chain(arguments.iter().copied());
        let words: Result<Vec<_>, _> = words.map(|word| CString::new(word.as_bytes())).collect();

        let mut environment: Vec<_> = env::vars_os().collect();
        for &(name, value) in variables {
            environment.retain(|(other, _)| other != name);
            environment.extend((!value.is_empty()).then(|| (name.into(), value.into())));
        }
        let environment = environment.iter().map(|(name, value)| assignment(name, value));
        let environment = environment.collect::<io::Result<Vec<_>>>()?;

        // If our own stdin is closed, the pipe has its number, and old C libraries would lose it.
        let its_input = its_input.try_clone()?;
        let leader = spawn(&words?, &environment, its_input.as_raw_fd(), its_output.as_raw_fd())?;
        Ok((Self { leader, reaped: None, _stdin }, output))
    }

    pub(crate) fn leader_has_ended(&mut self) -> bool {
        self.reap(libc::WNOHANG);
        self.reaped.is_some()
    }

    /// Ends all members, and gives the leader's status.
    pub(crate) fn end(mut self) -> Option<ExitStatus> {
        kill_group(self.leader);
        while self.reaped.is_none() {
            self.reap(0);
        }
        self.reaped?
    }

    fn reap(&mut self, options: libc::c_int) {
        if self.reaped.is_some() {
            return;
        }
        let mut status = 0;
        // SAFETY: there is room for the status.
        self.reaped = match unsafe { libc::waitpid(self.leader, &mut status, options) } {
            0 => None,
            -1 if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => None,
            -1 => Some(None),
            _ => Some(Some(ExitStatus::from_raw(status))),
        };
    }
}

fn assignment(name: &OsStr, value: &OsStr) -> io::Result<CString> {
    Ok(CString::new([name.as_bytes(), b"=", value.as_bytes()].concat())?)
}

/// `std::process::Command` would do, but imports 30 more functions, which every program that
/// loads the library would have to bind.
#[cfg(not(target_os = "android"))]
fn spawn(
    words: &[CString],
    environment: &[CString],
    input: RawFd,
    output: RawFd,
) -> io::Result<libc::pid_t> {
    use std::mem::MaybeUninit;
    use std::ptr;

    let pointers = |strings: &[CString]| -> Vec<*mut libc::c_char> {
        strings.iter().map(|text| text.as_ptr().cast_mut()).chain([ptr::null_mut()]).collect()
    };
    let (words, environment, mut child) = (pointers(words), pointers(environment), 0);
    let (mut actions, mut attributes) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    let (actions, attributes) = (actions.as_mut_ptr(), attributes.as_mut_ptr());
    // SAFETY: both objects are initialised before their use and destroyed after it, and both
    // lists end with NULL. A new process group, that of the number 0, is the attributes' default.
    let errors = unsafe {
        [
            libc::posix_spawn_file_actions_init(actions),
            libc::posix_spawn_file_actions_adddup2(actions, input, libc::STDIN_FILENO),
            libc::posix_spawn_file_actions_adddup2(actions, output, libc::STDOUT_FILENO),
            libc::posix_spawn_file_actions_adddup2(actions, output, libc::STDERR_FILENO),
            libc::posix_spawnattr_init(attributes),
            libc::posix_spawnattr_setflags(attributes, libc::POSIX_SPAWN_SETPGROUP as _),
            libc::posix_spawn(
                &mut child,
                words[0],
                actions,
                attributes,
                words.as_ptr(),
                environment.as_ptr(),
            ),
            libc::posix_spawnattr_destroy(attributes),
            libc::posix_spawn_file_actions_destroy(actions),
        ]
    };
    match errors.into_iter().find(|&error| error != 0) {
        Some(error) if child == 0 => Err(io::Error::from_raw_os_error(error)),
        _ => Ok(child),
    }
}

/// There is no `clmux` command on Android, and so nothing to start.
#[cfg(target_os = "android")]
fn spawn(_: &[CString], _: &[CString], _: RawFd, _: RawFd) -> io::Result<libc::pid_t> {
    Err(io::ErrorKind::Unsupported.into())
}

fn kill_group(leader: libc::pid_t) {
    // SAFETY: it takes numbers. A group's number is not reused while the group has a member.
    unsafe { libc::killpg(leader, libc::SIGKILL) };
}

/// Ends this process at once, with its descendants if it leads a process group.
pub fn end_own_process_group() -> ! {
    kill_group(std::process::id().cast_signed());
    // SAFETY: it takes a number.
    unsafe { libc::_exit(1) }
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
