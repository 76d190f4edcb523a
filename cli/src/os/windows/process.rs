//! This process, and the program that it stands for.

use std::fs::File;
use std::io;
use std::os::windows::io::AsHandle;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use windows_sys::Win32::System::Diagnostics::Debug::{
    SEM_FAILCRITICALERRORS, SEM_NOGPFAULTERRORBOX, SetErrorMode,
};

/// Runs `command` and exits as it did, and so returns only if that cannot be run.
pub(crate) fn exec(command: &mut Command) -> io::Result<ExitCode> {
    // SAFETY: on Windows it requires nothing.
    clmux_os::end_as(unsafe { clmux_os::StandIn::start(command, exec) }?.wait()?)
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
