//! The calls to the operating system that only layers need. Each system offers the same names.

mod mapping;
mod memory;
pub(crate) mod python;
pub(crate) mod race_detector;
mod stack;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;
mod thread_key;
mod thread_time;
mod ticks;

pub(crate) use mapping::*;
pub(crate) use memory::{copy_if_readable, is_surely_readable};
pub(crate) use stack::{CallersFrames, ReturnAddress};
pub(crate) use system::*;
pub use system::{break_into_debugger, now, without_signals};
pub(crate) use thread_key::thread_key;
pub use thread_time::thread_time;
pub(crate) use ticks::{start_ticks, ticks, time_since};
