//! Finds, loads and orders OpenCL drivers and layers, and reports every decision.
//!
//! It is a pipeline of plain values, with no state of its own: [`Settings`] → [`search::Search`] →
//! [`Discovery`]. The loader runs it once; the command runs its steps one by one.

pub mod choice;
pub mod driver;
pub mod files;
pub mod layers;
pub mod pipeline;
pub mod platform;
mod probe;
mod rejection;
pub mod search;
pub mod settings;
pub mod system;
mod wire;

pub use driver::library;
pub use files::FileFault;
pub use pipeline::Discovery;
pub use platform::{Device, DriverName, Handle, Platform};
pub use rejection::{Code, MissingVersion, Rejection};
pub use search::Location;
pub use settings::Settings;

/// Property tests are seeded, so that a failure repeats.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(0x00C1_0C15);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
