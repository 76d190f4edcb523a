//! Linux and other Unix systems.

mod child;
mod files;
mod library;
mod memory;
mod memory_file;
mod module;
mod process;

pub use child::*;
pub use files::*;
pub use library::*;
pub(crate) use memory::*;
pub(crate) use memory_file::*;
pub(crate) use process::*;
