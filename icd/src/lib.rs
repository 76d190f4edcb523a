//! The running loader: start-up, the calls that it answers itself, and embedded drivers.
//!
//! [`Image`], with its error [`Rejection`], is for anyone who loads a library from memory, and
//! [`os::LOADER_NAME`] for anyone who opens the loader. [`entry`] serves the shared library.

mod api;
mod embedded;
pub mod entry;
mod hooks;
mod host;
mod listing;
mod startup;

#[rustfmt::skip]
#[allow(non_snake_case, reason = "OpenCL's own names")]
mod generated {
    pub(crate) mod platform_calls;
}

/// What differs between systems.
pub mod os {
    pub use clmux_discovery::system::LOADER_NAME;
}

pub use clmux_discovery::Rejection;
pub use embedded::Image;
