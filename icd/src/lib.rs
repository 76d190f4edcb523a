//! The running loader: start-up, the calls that it answers itself, and embedded drivers.
//!
//! [`Image`] is for anyone who loads a library from memory. [`entry`] serves the shared library.

mod api;
mod embedded;
pub mod entry;
mod hooks;
mod host;
mod listing;
mod released;
mod startup;

#[rustfmt::skip]
#[allow(non_snake_case, reason = "OpenCL's own names")]
mod generated {
    pub(crate) mod platform_calls;
}

pub use embedded::Image;
pub use released::*;
