//! Linux, Android and macOS. What they do not share is in `linux/`, for the first two, and `apple/`.

mod child;
mod files;
mod library;
mod process;
#[cfg_attr(not(target_vendor = "apple"), path = "linux/mod.rs")]
#[cfg_attr(target_vendor = "apple", path = "apple/mod.rs")]
mod system;

pub use child::*;
pub use files::*;
pub use library::*;
pub(crate) use process::*;
pub use system::*;
