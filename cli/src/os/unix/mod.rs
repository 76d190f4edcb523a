//! Linux and other Unix systems.

mod files;
mod hardware;
mod linker;
mod packages;
mod preload;
mod process;
mod shell;

pub(crate) use files::*;
pub(crate) use hardware::*;
pub(crate) use linker::*;
pub(crate) use packages::*;
pub(crate) use preload::*;
pub(crate) use process::*;
pub(crate) use shell::*;
