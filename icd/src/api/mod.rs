//! The calls that the loader answers or redirects itself: the table beneath the layers.
//!
//! Every function here relies on its caller for the OpenCL contract of the function that it
//! stands for. None starts discovery; the exports see to that.

mod as_driver;
mod base;
mod contexts;
mod devices;
mod extensions;
mod lists;
mod platforms;
mod sharing;
pub(crate) mod target;

pub(crate) use base::BASE;
pub(crate) use extensions::needs_discovery;
