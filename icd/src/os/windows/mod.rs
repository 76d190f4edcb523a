//! Windows.

mod adapters;
mod child;
mod files;
mod key;
mod library;
mod memory;
mod memory_file;
mod module;
mod process;
mod registry;

use std::ffi::OsStr;
use std::io;
use std::os::windows::ffi::OsStrExt;

pub use child::*;
pub use files::*;
pub use library::*;
pub(crate) use memory::*;
pub(crate) use memory_file::*;
pub use process::*;
pub use registry::*;

/// In UTF-16 units, with the NUL.
const LONGEST_PATH: u32 = 32_768;

/// `text` as the system takes it: in UTF-16, with a NUL at the end.
fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

fn checked(result: windows_sys::core::BOOL) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
