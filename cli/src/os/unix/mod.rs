//! Linux and other Unix systems.

mod elf;
mod files;
mod linker;
mod linker_log;
mod packages;
mod packaging;
mod preload;
mod process;
mod program;
mod shell;

pub(crate) use elf::*;
pub(crate) use files::*;
pub(crate) use linker::*;
pub(crate) use linker_log::*;
pub(crate) use packages::*;
pub(crate) use packaging::*;
pub(crate) use preload::*;
pub(crate) use process::*;
pub(crate) use program::*;
pub(crate) use shell::*;
