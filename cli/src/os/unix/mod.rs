//! Linux and other Unix systems.

mod elf;
mod files;
mod hardware;
mod known_drivers;
mod linker;
mod packages;
mod preload;
mod process;
mod program;
mod shell;

pub(crate) use elf::*;
pub(crate) use files::*;
pub(crate) use hardware::*;
pub(crate) use known_drivers::*;
pub(crate) use linker::*;
pub(crate) use packages::*;
pub(crate) use preload::*;
pub(crate) use process::*;
pub(crate) use program::*;
pub(crate) use shell::*;
