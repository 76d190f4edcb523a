//! Windows.

use std::ffi::CStr;
use std::fs::{File, OpenOptions};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsHandle;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use clmux_dispatch::RawFn;
pub(crate) use clmux_os::{at_unload as at_very_end, pin_own_module as stay_mapped};
use windows_sys::Win32::System::Diagnostics::Debug::{
    DebugBreak, IsDebuggerPresent, RtlCaptureStackBackTrace,
};
use windows_sys::Win32::System::Performance::{QueryPerformanceCounter, QueryPerformanceFrequency};

use super::stack::ReturnAddress;

/// Nanoseconds on a monotonic clock that all processes share, which `Instant` would not reveal.
pub fn now() -> u64 {
    let (mut ticks, mut frequency) = (0, 1);
    // SAFETY: each only fills its number.
    unsafe {
        QueryPerformanceCounter(&raw mut ticks);
        QueryPerformanceFrequency(&raw mut frequency);
    }
    (ticks / frequency * 1_000_000_000 + ticks % frequency * 1_000_000_000 / frequency)
        .cast_unsigned()
}

/// This thread's, the innermost first.
pub(crate) fn return_addresses() -> Vec<ReturnAddress> {
    let mut frames = [null_mut(); 128];
    // SAFETY: there is room for as many as are asked for.
    let count = unsafe {
        RtlCaptureStackBackTrace(0, frames.len() as u32, frames.as_mut_ptr(), null_mut())
    };
    frames[..count.into()]
        .iter()
        .map(|it| ReturnAddress { address: it.addr(), slot: None })
        .collect()
}

/// Stops this thread in the debugger that is attached, and says whether there is one.
pub fn break_into_debugger() -> bool {
    // SAFETY: neither takes anything, and the exception goes to the debugger.
    unsafe {
        let is_attached = IsDebuggerPresent() != 0;
        if is_attached {
            DebugBreak();
        }
        is_attached
    }
}

/// There is no ThreadSanitizer to look for, and Python's frames are not read here.
pub(super) fn global_symbol(_name: &CStr) -> Option<RawFn> {
    None
}

pub(crate) fn path_from(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// Programs do not close handles that are not theirs, so ours need no checking.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct FileId;

pub(crate) fn file_id(_file: &File) -> io::Result<FileId> {
    Ok(FileId)
}

/// Programs do not count on the numbers of handles.
pub(crate) fn out_of_the_way(file: File) -> File {
    file
}

pub(crate) fn copy_of_stderr() -> io::Result<File> {
    Ok(io::stderr().as_handle().try_clone_to_owned()?.into())
}

/// No handler interrupts a write here, so the reader has not been seen to stall.
pub(crate) fn has_room(_file: &File) -> bool {
    true
}

pub(crate) fn open_without_waiting(path: &Path, options: &OpenOptions) -> io::Result<File> {
    options.open(path)
}

/// A mapping keeps its file open, which is mark enough.
pub(super) fn mark_as_mapped(_file: &File) {}

pub(super) fn open_if_unmapped(path: &Path) -> Option<File> {
    File::options().read(true).share_mode(0).open(path).ok()
}

/// # Safety
/// Nothing calls it, since there is no `fork`.
pub(super) unsafe fn make_private(_start: *mut u8, _length: usize) {}

pub(crate) fn limits_file_size() -> bool {
    false
}

/// There are no signals to block.
pub(crate) fn with_signals_blocked<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// A write raises no signal here.
pub fn without_signals(write: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    write()
}

/// There is no `fork`.
pub(crate) fn in_forked_child(_hook: extern "C" fn()) {}

/// The system ends every other thread before it detaches a driver.
pub(crate) fn at_exit(_hook: extern "C" fn()) {}
