//! What the doctor knows of GPUs, of drivers' usual places and of packages.

mod known_driver;
#[cfg_attr(unix, path = "linux/mod.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub(super) use known_driver::KnownDriver;
pub(super) use system::*;
