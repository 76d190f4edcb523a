//! Choosing drivers and devices by lists of patterns.

#![forbid(unsafe_code)]

mod devices;
mod drivers;
mod selector;
mod terms;

pub use devices::{DeviceChoice, Selection};
pub use drivers::DriverChoice;
pub(crate) use terms::Pattern;
