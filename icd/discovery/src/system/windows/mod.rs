//! Windows.

mod adapters;
mod compatibility_pack;
mod device_keys;
mod dxgi;
mod graphics_kernel;
mod key;
mod names;
mod registry;

pub use names::*;
pub use registry::*;
