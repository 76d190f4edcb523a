//! Windows.

mod adapters;
mod key;
mod names;
mod registry;

pub use names::*;
pub use registry::*;
