//! macOS.

mod linker;
mod memory;
mod module;

pub(crate) use linker::*;
pub use memory::*;
