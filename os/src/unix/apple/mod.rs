//! macOS.

mod linker;
mod memory;
mod module;
mod stand_in;

pub(crate) use linker::*;
pub use memory::*;
pub use stand_in::*;
