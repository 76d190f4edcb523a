//! Standing in for a program: waiting for it, and ending as it did.

use std::io;
use std::process::{self, Command, ExitStatus};

use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
use windows_sys::Win32::System::JobObjects::JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK;
use windows_sys::core::BOOL;

use super::child::new_job;

/// Runs `command` and waits for its end. Ctrl-C is left to it, and it ends if this process does.
///
/// # Safety
/// Nothing is required here. On Unix this process must have no other thread.
pub unsafe fn stand_in_for<T>(
    command: &mut Command,
    _exec: fn(&mut Command) -> io::Result<T>,
) -> io::Result<ExitStatus> {
    extern "system" fn leave_to_the_program(_event: u32) -> BOOL {
        true.into()
    }
    // SAFETY: the handler does nothing, on whatever thread.
    unsafe { SetConsoleCtrlHandler(Some(leave_to_the_program), true.into()) };
    let mut program = command.spawn()?;
    let _job = new_job(&program, JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK);
    program.wait()
}

/// Exits with all 32 bits of the program's code.
pub fn end_as(status: ExitStatus) -> ! {
    process::exit(status.code().unwrap_or(1))
}
