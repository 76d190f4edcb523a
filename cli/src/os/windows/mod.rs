//! Windows.

mod files;
mod linker;
mod process;
mod shell;

pub(crate) use files::*;
pub(crate) use linker::*;
pub(crate) use process::*;
pub(crate) use shell::*;
