//! A child process that leaves nothing behind.

use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{io, ptr, thread};

use windows_sys::Win32::Foundation::{DUPLICATE_SAME_ACCESS, DuplicateHandle};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JobObjectExtendedLimitInformation, SetInformationJobObject,
};
use windows_sys::Win32::System::Pipes::PeekNamedPipe;
use windows_sys::Win32::System::Threading::{
    DETACHED_PROCESS, GetCurrentProcess, TerminateProcess,
};

use super::checked;

/// A pipe cannot be waited for, only looked at.
const GLANCE: Duration = Duration::from_millis(2);

/// Starts a child at the head of a family of its own, to which its descendants belong.
pub fn spawn_family(command: &mut Command) -> io::Result<Child> {
    let child = command.creation_flags(DETACHED_PROCESS).spawn()?;
    // Where jobs are forbidden, the child alone can still be ended.
    _ = found_family(&child);
    Ok(child)
}

/// Puts `head` into a job that ends, with all its members, when the last handle to it is closed;
/// and gives `head` the only one. A member that crashes shows no dialog.
fn found_family(head: &Child) -> io::Result<()> {
    // SAFETY: both arguments may be NULL, and the result is NULL or ours to close.
    let job = unsafe { HandleOrNull::from_raw_handle(CreateJobObjectW(ptr::null(), ptr::null())) };
    let job = OwnedHandle::try_from(job).map_err(|_| io::Error::last_os_error())?;
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
    let (job, head, size) =
        (job.as_raw_handle(), head.as_raw_handle(), size_of_val(&limits) as u32);
    // SAFETY: the handles are open, and the limits are of the stated class and size.
    unsafe {
        let (class, own) = (JobObjectExtendedLimitInformation, GetCurrentProcess());
        checked(SetInformationJobObject(job, class, (&raw const limits).cast(), size))?;
        checked(DuplicateHandle(
            own,
            job,
            head,
            &mut ptr::null_mut(),
            0,
            0,
            DUPLICATE_SAME_ACCESS,
        ))?;
        checked(AssignProcessToJobObject(job, head))
    }
}

/// Ends the child and its descendants.
pub fn end_family(mut child: Child) -> Option<ExitStatus> {
    _ = child.kill();
    child.wait().ok()
}

/// Ends this process at once, with its descendants if it heads a family.
pub fn end_own_family() -> ! {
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
        thread::sleep(GLANCE);
    }
}
