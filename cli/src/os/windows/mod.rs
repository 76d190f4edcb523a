//! Windows.

mod files;
mod linker;
mod process;
mod registration;
mod shell;
mod vendors;

use std::io;

pub(crate) use files::*;
pub(crate) use linker::*;
pub(crate) use process::*;
pub(crate) use registration::*;
pub(crate) use shell::*;
pub(crate) use vendors::*;

fn checked(result: windows_sys::core::BOOL) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
