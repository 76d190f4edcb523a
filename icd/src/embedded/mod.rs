//! Drivers that a program carries: the three calls of `clmux.h`.
//!
//! They run inside constructors and destructors, under the dynamic linker's lock. So they never
//! wait for discovery, and hold no lock of ours while a driver or the dynamic linker runs.

mod calls;
mod image;
mod registry;

pub(crate) use calls::function;
pub use image::Image;
