//! Linux, and Android, which has its kernel and its file format.

#[cfg(target_env = "gnu")]
mod ld_cache;
mod linker;
mod memory;
mod memory_file;
mod module;
#[cfg(target_env = "gnu")]
mod search;
mod stand_in;

pub(crate) use linker::*;
pub(crate) use memory::*;
pub use memory_file::*;
#[cfg(target_env = "gnu")]
pub use search::*;
pub use stand_in::*;
