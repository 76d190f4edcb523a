//! Windows.

mod child;
mod files;
mod library;
mod memory;
mod memory_file;
mod module;
mod process;
mod stand_in;
mod system_library;
mod win32;

pub use child::*;
pub use files::*;
pub use library::*;
pub(crate) use memory::*;
pub use memory_file::*;
pub use process::*;
pub use stand_in::*;
pub use system_library::*;
pub use win32::*;
