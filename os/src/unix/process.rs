//! The process that we are a guest in.

use std::ffi::c_int;
use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::sync::OnceLock;

#[cfg(target_os = "android")]
use libc::__errno as errno_location;
#[cfg(target_os = "linux")]
use libc::__errno_location as errno_location;
#[cfg(target_vendor = "apple")]
use libc::__error as errno_location;

/// Whether the process has privileges that the user who started it lacks.
#[cfg(not(target_vendor = "apple"))]
pub fn is_privileged() -> bool {
    const AT_SECURE: libc::c_ulong = 23;
    unsafe extern "C" {
        /// The `libc` crate lacks it for 32-bit Android.
        safe fn getauxval(kind: libc::c_ulong) -> libc::c_ulong;
    }
    getauxval(AT_SECURE) != 0
}

/// Whether the process has privileges that the user who started it lacks.
#[cfg(target_vendor = "apple")]
pub fn is_privileged() -> bool {
    // SAFETY: it takes nothing.
    unsafe { libc::issetugid() != 0 }
}

/// Here a library sees to this when it is linked, with `-z nodelete`.
pub fn pin_own_module() {}

/// Puts `errno` back when dropped.
pub struct SavedErrno(c_int);

impl SavedErrno {
    pub fn now() -> Self {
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
pub fn uncancelled<T>(work: impl FnOnce() -> T) -> T {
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
pub fn uncancelled<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// Writes without the lock of `std::io::stderr`, which a forked child could inherit held.
pub fn write_stderr(text: &str) {
    // SAFETY: the descriptor is only borrowed; if it is closed, the write fails.
    let mut stderr = ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDERR_FILENO) });
    _ = stderr.write_all(text.as_bytes());
}

static AT_UNLOAD: OnceLock<fn()> = OnceLock::new();

/// Has `hook` called from this library's destructor, which runs after `atexit` handlers and after
/// the destructors of everything that links to us. Only the first hook counts.
pub fn at_unload(hook: fn()) {
    // Apple's linker has given up the section for destructors.
    if AT_UNLOAD.set(hook).is_ok() && cfg!(target_vendor = "apple") {
        // SAFETY: a library with thread-locals, as this one has, is never unloaded there.
        unsafe { libc::atexit(destructor) };
    }
}

extern "C" fn destructor() {
    AT_UNLOAD.get().inspect(|hook| hook());
}

#[cfg(not(target_vendor = "apple"))]
#[used]
#[unsafe(link_section = ".fini_array")]
static DESTRUCTOR: extern "C" fn() = destructor;
