//! Finds, loads and orders OpenCL drivers, and reports every decision.
//!
//! Start-up is a pipeline of plain values: [`Settings`] → [`search::Search`] → [`Discovery`].
//! The shared library runs it once, behind [`entry`]; the command runs its steps one by one.

mod api;
pub mod binary;
pub mod choice;
mod discovery;
mod driver;
mod embedded;
pub mod entry;
mod home;
pub mod layers;
pub mod library;
mod listing;
mod log;
mod order;
pub mod os;
mod own_settings;
mod platform;
pub mod probe;
mod rejection;
pub mod report;
pub mod search;
pub mod settings;
mod small_file;
mod startup;
mod turn;
pub mod warnings;

#[rustfmt::skip]
#[allow(non_snake_case, reason = "OpenCL's own names")]
mod generated {
    pub(crate) mod platform_calls;
}

pub use discovery::Discovery;
pub use embedded::image::Image;
pub use home::Home;
pub use platform::{About, Device, Handle, Kind, Platform};
pub use rejection::Rejection;
pub use settings::Settings;
pub use small_file::FileFault;

/// Property tests are seeded, so that a failure repeats.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(0x00C1_0C15);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
