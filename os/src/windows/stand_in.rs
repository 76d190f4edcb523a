//! Standing in for a program: waiting for it, and ending as it did.

use std::io;
use std::os::windows::io::OwnedHandle;
use std::path::Path;
use std::process::{self, Child, Command, ExitStatus};

use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
use windows_sys::Win32::System::JobObjects::JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK;
use windows_sys::core::BOOL;

use super::child::new_job;

/// A program that is running in this process's name. Ctrl-C is left to it, and it ends if this
/// process does.
pub struct StandIn {
    program: Child,
    _job: io::Result<OwnedHandle>,
}

extern "system" fn leave_to_the_program(_event: u32) -> BOOL {
    true.into()
}

impl StandIn {
    /// # Safety
    /// Nothing is required here. On Linux this process must have no other thread.
    pub unsafe fn start<T>(
        command: &mut Command,
        _exec: fn(&mut Command) -> io::Result<T>,
    ) -> io::Result<Self> {
        // SAFETY: the handler does nothing, on whatever thread.
        unsafe { SetConsoleCtrlHandler(Some(leave_to_the_program), true.into()) };
        let program = command.spawn()?;
        let _job = new_job(&program, JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK);
        Ok(Self { program, _job })
    }

    /// Here `clmux run` is the program's parent too, and holds the same handles.
    pub fn leave_descriptors(&self, _kept: &[&Path]) {}

    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        self.program.wait()
    }

    /// For a process that goes on after the program, and takes Ctrl-C as before.
    pub fn step_down(self) -> Option<ExitStatus> {
        // SAFETY: it only removes the handler.
        unsafe { SetConsoleCtrlHandler(Some(leave_to_the_program), false.into()) };
        None
    }
}

/// Exits with all 32 bits of the program's code.
pub fn end_as(status: ExitStatus) -> ! {
    process::exit(status.code().unwrap_or(1))
}
