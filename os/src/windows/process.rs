//! The process that we are a guest in.

use std::ffi::c_int;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::mem::ManuallyDrop;
use std::os::windows::io::{AsRawHandle, FromRawHandle};
use std::ptr;
use std::sync::OnceLock;

use windows_sys::Win32::Foundation::{GetLastError, HANDLE, SetLastError};
use windows_sys::Win32::Security::{
    GetSidSubAuthority, GetTokenInformation, SECURITY_MAX_SID_SIZE, TOKEN_MANDATORY_LABEL,
    TokenIntegrityLevel,
};
use windows_sys::Win32::System::Console::WriteConsoleW;
use windows_sys::Win32::System::Diagnostics::Debug::{
    GetThreadErrorMode, SEM_FAILCRITICALERRORS, SEM_NOOPENFILEERRORBOX, SetThreadErrorMode,
};
use windows_sys::Win32::System::LibraryLoader::{GetModuleHandleW, GetProcAddress};
use windows_sys::Win32::System::SystemServices::SECURITY_MANDATORY_MEDIUM_RID;
use windows_sys::Win32::System::Threading::{GetCurrentProcess, IsWow64Process};
use windows_sys::core::{s, w};

/// Whether the process runs above the medium integrity level of a user's ordinary programs, which
/// may have set its variables or written its user's files. Elevated programs and services do. Wine
/// gives every process the high level, and none any privilege.
pub fn is_privileged() -> bool {
    integrity_level().is_none_or(|level| level > SECURITY_MANDATORY_MEDIUM_RID as u32) && !is_wine()
}

fn integrity_level() -> Option<u32> {
    /// What `GetCurrentProcessToken`, an inline function, gives.
    const OWN_TOKEN: HANDLE = ptr::without_provenance_mut(-4_isize as usize);
    /// The system puts the SID behind the label that points at it.
    #[repr(C)]
    struct Answer(TOKEN_MANDATORY_LABEL, [u8; SECURITY_MAX_SID_SIZE as usize]);

    let mut answer = Answer(TOKEN_MANDATORY_LABEL::default(), [0; _]);
    let (room, size) = ((&raw mut answer).cast(), size_of::<Answer>() as u32);
    // SAFETY: there is that much room. On success the label points at a SID within it, whose one
    // sub-authority is the level.
    unsafe {
        let is_known = GetTokenInformation(OWN_TOKEN, TokenIntegrityLevel, room, size, &mut 0) != 0;
        is_known.then(|| *GetSidSubAuthority(answer.0.Label.Sid, 0))
    }
}

pub fn is_wine() -> bool {
    // SAFETY: the names are C strings, and every process has ntdll for life.
    unsafe { GetProcAddress(GetModuleHandleW(w!("ntdll.dll")), s!("wine_get_version")) }.is_some()
}

/// Whether this is a 32-bit program on 64-bit Windows.
pub fn is_emulated_32_bit() -> bool {
    let mut answer = 0;
    // SAFETY: there is room for the answer.
    usize::BITS == 32
        && unsafe { IsWow64Process(GetCurrentProcess(), &mut answer) } != 0
        && answer != 0
}

/// Windows has no cancellation of threads to put off.
pub fn uncancelled<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// Windows has no `fork` to wait for `work`.
pub fn without_fork<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// Keeps the system from showing this thread's errors in dialogs, until it is dropped.
pub(super) struct NoDialogs(u32);

impl NoDialogs {
    pub(super) fn begin() -> Self {
        // SAFETY: it takes nothing.
        let before = Self(unsafe { GetThreadErrorMode() });
        set_error_mode(before.0 | SEM_FAILCRITICALERRORS | SEM_NOOPENFILEERRORBOX);
        before
    }
}

impl Drop for NoDialogs {
    fn drop(&mut self) {
        set_error_mode(self.0);
    }
}

fn set_error_mode(mode: u32) {
    // SAFETY: the old mode is not asked for.
    unsafe { SetThreadErrorMode(mode, ptr::null_mut()) };
}

/// Puts the thread's last error and its error mode back when dropped. No dialog appears meanwhile,
/// not for a drive without a disk, and not for a DLL that a starting driver loads by itself.
pub struct SavedErrno {
    last_error: u32,
    _quiet: NoDialogs,
}

impl SavedErrno {
    pub fn now() -> Self {
        // SAFETY: it takes nothing.
        Self { last_error: unsafe { GetLastError() }, _quiet: NoDialogs::begin() }
    }
}

impl Drop for SavedErrno {
    fn drop(&mut self) {
        // SAFETY: it takes a number.
        unsafe { SetLastError(self.last_error) };
    }
}

/// Writes without the lock of `std::io::stderr`, which a thread that exit has killed could hold.
pub fn write_stderr(text: &str) {
    let handle = io::stderr().as_raw_handle();
    let units: Vec<_> = text.encode_utf16().collect();
    // SAFETY: that many units lie there. It fails unless the handle is a console's.
    let shown = io::stderr().is_terminal()
        && unsafe {
            WriteConsoleW(handle, units.as_ptr(), units.len() as u32, &mut 0, ptr::null())
        } != 0;
    if !shown && !handle.is_null() {
        // SAFETY: the handle is only borrowed; if it is closed, the write fails.
        _ = ManuallyDrop::new(unsafe { File::from_raw_handle(handle) }).write_all(text.as_bytes());
    }
}

/// Has `hook` called when this DLL is detached, which is after the program's `atexit` handlers and
/// after every DLL that links to us.
pub fn at_unload(hook: fn()) {
    static HOOK: OnceLock<fn()> = OnceLock::new();
    extern "C" fn destructor() {
        HOOK.get().inspect(|hook| hook());
    }
    unsafe extern "C" {
        /// Each DLL has a list of its own.
        safe fn atexit(handler: extern "C" fn()) -> c_int;
    }
    if HOOK.set(hook).is_ok() {
        atexit(destructor);
    }
}
