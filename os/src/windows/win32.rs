//! Win32's conventions for text and for failure.

#![forbid(unsafe_code)]

use std::ffi::OsStr;
use std::io;
use std::os::windows::ffi::OsStrExt;

/// No system maps memory in smaller units.
pub(crate) const PAGE: usize = 4096;

/// In UTF-16 units, with the NUL.
pub const LONGEST_PATH: u32 = 32_768;

/// `text` as the system takes it: in UTF-16, with a NUL at the end.
pub fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

/// The result of a call that gives zero on failure.
pub fn checked(result: windows_sys::core::BOOL) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
