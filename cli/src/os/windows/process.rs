//! This process, and the program that it stands for.

use std::fs::File;
use std::io;
use std::os::windows::io::AsHandle;
use std::path::PathBuf;
use std::process::{self, Command, ExitCode};

use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
use windows_sys::Win32::System::Diagnostics::Debug::{
    SEM_FAILCRITICALERRORS, SEM_NOGPFAULTERRORBOX, SetErrorMode,
};
use windows_sys::Win32::System::JobObjects::JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK;
use windows_sys::core::BOOL;

/// Runs `command` and exits as it did, and so returns only if that cannot be run.
pub(crate) fn exec(command: &mut Command) -> io::Result<ExitCode> {
    leave_ctrl_c_to_the_program();
    let mut program = command.spawn()?;
    // Once the job's handle is closed, even by a kill, the program ends; its own children go on.
    // Where jobs are forbidden, the program still runs.
    let _job = clmux_os::new_job(&program, JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK);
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

/// Sees to it that a crash shows no dialog, and gives a stdout that no driver can redirect.
pub(crate) fn prepare_to_crash() -> io::Result<File> {
    // SAFETY: it takes a number.
    unsafe { SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX) };
    Ok(io::stdout().as_handle().try_clone_to_owned()?.into())
}

/// The file of this very command.
pub(crate) fn own_executable() -> io::Result<PathBuf> {
    std::env::current_exe()
}
