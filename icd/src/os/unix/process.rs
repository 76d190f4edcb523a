//! The process that we are a guest in.

use std::ffi::c_int;
use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;

use clmux_dispatch::sync::AtomicRef;

use super::system::{arrange_destructor, errno_location};

/// Puts `errno` back when dropped.
pub(crate) struct SavedErrno(c_int);

impl SavedErrno {
    pub(crate) fn now() -> Self {
        // SAFETY: the C library gives this thread's own, valid, location.
        Self(unsafe { errno_location().read() })
    }
}

impl Drop for SavedErrno {
    fn drop(&mut self) {
        // SAFETY: as in `now`.
        unsafe { errno_location().write(self.0) };
    }
}

/// Puts off `pthread_cancel` while `work` runs: its unwinding through Rust would end the process.
#[cfg(not(target_os = "android"))]
pub(crate) fn uncancelled<T>(work: impl FnOnce() -> T) -> T {
    const PTHREAD_CANCEL_DISABLE: c_int = if cfg!(target_vendor = "apple") { 0 } else { 1 };
    unsafe extern "C" {
        /// The `libc` crate lacks it.
        safe fn pthread_setcancelstate(state: c_int, before: &mut c_int) -> c_int;
    }
    let mut before = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut before);
    let result = work();
    pthread_setcancelstate(before, &mut 0);
    result
}

/// Android's threads cannot be cancelled.
#[cfg(target_os = "android")]
pub(crate) fn uncancelled<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// Writes without the lock of `std::io::stderr`, which a forked child could inherit held.
pub(crate) fn write_stderr(text: &str) {
    // SAFETY: the descriptor is only borrowed; if it is closed, the write fails.
    let mut stderr = ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDERR_FILENO) });
    _ = stderr.write_all(text.as_bytes());
}

static AT_UNLOAD: AtomicRef<fn()> = AtomicRef::none();

/// Has `hook` called from this library's destructor, which runs after `atexit` handlers and after
/// the destructors of everything that links to us.
pub(crate) fn at_unload(hook: &'static fn()) {
    if AT_UNLOAD.replace(None, hook) {
        arrange_destructor();
    }
}

pub(super) extern "C" fn destructor() {
    AT_UNLOAD.get().inspect(|hook| hook());
}
