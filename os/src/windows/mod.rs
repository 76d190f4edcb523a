//! Windows.

mod child;
mod files;
mod library;
mod memory;
mod memory_file;
mod module;
mod process;
mod win32;

pub use child::*;
pub use files::*;
pub use library::*;
pub(crate) use memory::*;
pub use memory_file::*;
pub use process::*;
pub use win32::*;
