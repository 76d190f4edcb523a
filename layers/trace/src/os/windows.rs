//! Windows.

use std::fs::File;
use std::io;
use std::os::windows::io::AsHandle;
use std::ptr::{null_mut, without_provenance_mut};

use windows_sys::Win32::Foundation::{GetLastError, SetLastError};
use windows_sys::Win32::Security::{
    GetTokenInformation, TokenElevationType, TokenElevationTypeFull,
};
use windows_sys::Win32::System::Diagnostics::Debug::ReadProcessMemory;
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleHandleExW,
    GetModuleHandleW, GetProcAddress,
};
use windows_sys::Win32::System::Performance::{QueryPerformanceCounter, QueryPerformanceFrequency};
use windows_sys::Win32::System::Threading::GetCurrentProcess;
use windows_sys::{s, w};

/// Nanoseconds on a clock that all processes share, which `Instant` would not reveal.
pub(crate) fn now() -> u64 {
    let (mut ticks, mut frequency) = (0, 1);
    // SAFETY: each only fills its number.
    unsafe {
        QueryPerformanceCounter(&raw mut ticks);
        QueryPerformanceFrequency(&raw mut frequency);
    }
    (ticks / frequency * 1_000_000_000 + ticks % frequency * 1_000_000_000 / frequency)
        .cast_unsigned()
}

/// Whether UAC has raised this process above its user's others. Wine says so of every process.
pub(crate) fn is_privileged() -> bool {
    let mut elevation = TokenElevationTypeFull;
    // SAFETY: -4 stands for the process's own token, the output has the size given, and the
    // names are C strings.
    unsafe {
        let (token, size) =
            (without_provenance_mut(-4_isize as usize), size_of_val(&elevation) as u32);
        GetTokenInformation(token, TokenElevationType, (&raw mut elevation).cast(), size, &mut 0);
        let wine = GetProcAddress(GetModuleHandleW(w!("ntdll.dll")), s!("wine_get_version"));
        elevation == TokenElevationTypeFull && wine.is_none()
    }
}

/// Puts the thread's last error back when dropped.
pub(crate) struct SavedError(u32);

impl SavedError {
    pub(crate) fn now() -> Self {
        // SAFETY: it reads a number of this thread's.
        Self(unsafe { GetLastError() })
    }
}

impl Drop for SavedError {
    fn drop(&mut self) {
        // SAFETY: it writes a number of this thread's.
        unsafe { SetLastError(self.0) };
    }
}

/// Has the kernel do the copy, so that a bad `source` is an error and not a crash.
pub(crate) fn copy_if_readable(source: *const u8, target: &mut [u8]) -> bool {
    let (buffer, size) = (target.as_mut_ptr().cast(), target.len());
    // SAFETY: it writes only to `target`.
    unsafe { ReadProcessMemory(GetCurrentProcess(), source.cast(), buffer, size, null_mut()) != 0 }
}

/// Programs do not count on the numbers of handles.
pub(crate) fn out_of_the_way(file: File) -> File {
    file
}

/// What stderr is now, whatever the program does with it later.
pub(crate) fn private_stderr() -> io::Result<File> {
    Ok(io::stderr().as_handle().try_clone_to_owned()?.into())
}

/// Keeps other processes out. A file system without locks still serves a single process.
pub(crate) fn with_file_locked(
    file: &File,
    work: impl FnOnce() -> io::Result<()>,
) -> io::Result<()> {
    _ = file.lock();
    let result = work();
    _ = file.unlock();
    result
}

pub(crate) fn limits_file_size() -> bool {
    false
}

/// A write raises no signal here.
pub(crate) fn without_signals(write: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    write()
}

/// There is no `fork`.
pub(crate) fn in_forked_child(_hook: extern "C" fn()) {}

/// A DLL's exit handlers run when it is detached, which for a pinned one follows the program's.
pub(super) fn stay_until_exit() {
    let flags = GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS;
    // SAFETY: the address lies in this module, which from here on stays mapped.
    unsafe {
        GetModuleHandleExW(flags, stay_until_exit as *const u16, &mut null_mut());
        libc::atexit(super::very_end);
    }
}
