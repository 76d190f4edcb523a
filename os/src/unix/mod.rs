//! Linux, Android and macOS. What they do not share is in `linux/`, for the first two, and `apple/`.

mod child;
mod files;
mod fork;
mod hwcaps;
#[cfg_attr(not(target_vendor = "apple"), path = "linux/mod.rs")]
#[cfg_attr(target_vendor = "apple", path = "apple/mod.rs")]
mod kernel;
mod library;
mod library_path;
mod process;

pub use child::*;
pub use files::*;
pub use fork::*;
pub use hwcaps::searched_in;
pub use kernel::*;
pub use library::*;
pub use library_path::*;
pub use process::*;

/// No system maps memory in smaller units.
pub(crate) const PAGE: usize = 4096;
