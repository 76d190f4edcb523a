//! The calls to the operating system that `std` lacks and more than one of clmux's crates needs.
//! Each system's module offers the same names. Nothing here knows of OpenCL.

mod byte_lock;
mod child;
pub mod mailbox;
mod memory;
mod names;
mod output_name;
mod ranks;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;
#[cfg(any(windows, target_vendor = "apple"))]
mod temporary;
mod text;
mod types;

pub use byte_lock::ByteLock;
pub use child::{ChildFailure, end_with_the_parent, supervise};
pub use memory::readable_length;
pub use names::is_bare;
pub use output_name::{expand_file_name, expansions_of};
pub use ranks::{Launch, local_rank, rank};
pub use system::*;
pub use text::{escaped, push_escaped};
pub use types::{Binding, Invocation, LoadError, Module};
