//! A child process that leaves nothing behind.

use std::io::{self, PipeReader};
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{ptr, thread};

use windows_sys::Win32::Foundation::{DUPLICATE_SAME_ACCESS, DuplicateHandle};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT,
    JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
    SetInformationJobObject,
};
use windows_sys::Win32::System::Pipes::PeekNamedPipe;
use windows_sys::Win32::System::Threading::{
    DETACHED_PROCESS, GetCurrentProcess, TerminateProcess,
};

use super::win32::checked;
use crate::types::Invocation;

/// A pipe cannot be waited for, only looked at.
const POLL_INTERVAL: Duration = Duration::from_millis(2);

/// A child and its descendants.
pub(crate) struct ProcessGroup(Child);

impl ProcessGroup {
    /// Also gives what the child writes to stdout and stderr. The child watches its stdin, and
    /// ends itself if we die first.
    pub(crate) fn start(invocation: &Invocation<'_>) -> io::Result<(Self, PipeReader)> {
        let (output, its_output) = io::pipe()?;
        let mut command = Command::new(invocation.program);
        for &(name, value) in invocation.variables {
            if value.is_empty() {
                command.env_remove(name)
            } else {
                command.env(name, value)
            };
        }
        command.args(invocation.arguments).stdin(Stdio::piped());
        command.stdout(its_output.try_clone()?).stderr(its_output);
        Ok((Self(start_process_group(&mut command)?), output))
    }

    pub(crate) fn leader_has_ended(&mut self) -> bool {
        !matches!(self.0.try_wait(), Ok(None))
    }

    /// Ends all members, and gives the leader's status.
    pub(crate) fn end(mut self) -> Option<ExitStatus> {
        _ = self.0.kill();
        self.0.wait().ok()
    }
}

/// Starts a child in a new job, to which its descendants belong. The job ends, with all members,
/// when the child does. A member that crashes shows no dialog.
fn start_process_group(command: &mut Command) -> io::Result<Child> {
    let leader = command.creation_flags(DETACHED_PROCESS).spawn()?;
    // Where jobs are forbidden, the child alone can still be ended.
    if let Ok(job) = new_job(&leader, JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION) {
        let (job, to, copy) = (job.as_raw_handle(), leader.as_raw_handle(), &mut ptr::null_mut());
        // SAFETY: the handles are open. The copy is the child's, and the only one that is left.
        unsafe { DuplicateHandle(GetCurrentProcess(), job, to, copy, 0, 0, DUPLICATE_SAME_ACCESS) };
    }
    Ok(leader)
}

/// Puts `member` into a new job with these limits, which ends it once the last handle is closed.
pub(super) fn new_job(member: &Child, flags: JOB_OBJECT_LIMIT) -> io::Result<OwnedHandle> {
    // SAFETY: both arguments may be NULL, and the result is NULL or ours to close.
    let job = unsafe { HandleOrNull::from_raw_handle(CreateJobObjectW(ptr::null(), ptr::null())) };
    let job = OwnedHandle::try_from(job).map_err(|_| io::Error::last_os_error())?;
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | flags;
    let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
    // SAFETY: the handles are open, and the limits are of the stated class and size.
    unsafe {
        let job = job.as_raw_handle();
        checked(SetInformationJobObject(job, class, (&raw const limits).cast(), size))?;
        checked(AssignProcessToJobObject(job, member.as_raw_handle()))?;
    }
    Ok(job)
}

/// Ends this process at once, with its descendants if it was started as such a child.
pub fn end_own_process_group() -> ! {
    // SAFETY: it takes numbers. Unlike an exit, it runs no DLL's code.
    unsafe { TerminateProcess(GetCurrentProcess(), 1) };
    std::process::abort()
}

/// The status that the process gave itself, unless it crashed: exceptions have codes from 0xC0000000.
pub fn exit_code(status: ExitStatus) -> Option<i32> {
    status.code().filter(|&code| code.cast_unsigned() >> 28 != 0xC)
}

/// Waits at most `patience`, and says whether a read would now return at once.
pub(crate) fn await_output(pipe: &impl AsRawHandle, patience: Duration) -> bool {
    let (started, pipe) = (Instant::now(), pipe.as_raw_handle());
    loop {
        let (mut waiting, none) = (0, ptr::null_mut::<u32>());
        // SAFETY: the handle is open, and only the count is asked for.
        let is_open = unsafe { PeekNamedPipe(pipe, none.cast(), 0, none, &mut waiting, none) } != 0;
        if !is_open || waiting > 0 {
            return true;
        }
        if started.elapsed() >= patience {
            return false;
        }
        thread::sleep(POLL_INTERVAL);
    }
}
