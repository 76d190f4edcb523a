//! This process, and the program that it stands for.

use std::fs::File;
use std::os::windows::io::{AsHandle, AsRawHandle, HandleOrNull, OwnedHandle};
use std::process::{self, Child, Command, ExitCode};
use std::{io, ptr};

use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
use windows_sys::Win32::System::Diagnostics::Debug::{
    SEM_FAILCRITICALERRORS, SEM_NOGPFAULTERRORBOX, SetErrorMode,
};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JobObjectExtendedLimitInformation, SetInformationJobObject,
};
use windows_sys::core::BOOL;

use super::checked;

/// Runs `command` and exits as it did, and so returns only if that cannot be run.
pub(crate) fn hand_over(command: &mut Command) -> io::Result<ExitCode> {
    leave_ctrl_c_to_the_program();
    let mut program = command.spawn()?;
    // Where jobs are forbidden, the program still runs.
    let _tie = tie_to_this_process(&program);
    // An `ExitCode` would keep only 8 of the 32 bits.
    process::exit(program.wait()?.code().unwrap_or(1))
}

/// The console tells each of its processes. Unlike plain ignoring, a handler is not inherited.
fn leave_ctrl_c_to_the_program() {
    extern "system" fn handled(_event: u32) -> BOOL {
        true.into()
    }
    // SAFETY: the handler does nothing, on whatever thread.
    unsafe { SetConsoleCtrlHandler(Some(handled), true.into()) };
}

/// Once the handle is closed, even by a kill, the program ends. Its own children go on.
fn tie_to_this_process(program: &Child) -> io::Result<OwnedHandle> {
    // SAFETY: both arguments may be NULL, and the result is NULL or ours to close.
    let job = unsafe { HandleOrNull::from_raw_handle(CreateJobObjectW(ptr::null(), ptr::null())) };
    let job = OwnedHandle::try_from(job).map_err(|_| io::Error::last_os_error())?;
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK;
    let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
    // SAFETY: the handles are open, and the limits are of the stated class and size.
    unsafe {
        let job = job.as_raw_handle();
        checked(SetInformationJobObject(job, class, (&raw const limits).cast(), size))?;
        checked(AssignProcessToJobObject(job, program.as_raw_handle()))?;
    }
    Ok(job)
}

/// Sees to it that a crash shows no dialog, and gives a stdout that no driver can redirect.
pub(crate) fn prepare_to_crash() -> io::Result<File> {
    // SAFETY: it takes a number.
    unsafe { SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX) };
    Ok(io::stdout().as_handle().try_clone_to_owned()?.into())
}
