//! Windows.

mod files;
mod linker;
mod process;
mod shell;
mod vendors;

pub(crate) use files::*;
pub(crate) use linker::*;
pub(crate) use process::*;
pub(crate) use shell::*;
pub(crate) use vendors::*;
