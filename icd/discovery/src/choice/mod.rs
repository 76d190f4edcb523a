//! Choosing drivers and devices by lists of patterns.

#![forbid(unsafe_code)]

mod devices;
mod drivers;
mod terms;

pub use devices::DeviceChoice;
pub use drivers::DriverChoice;
