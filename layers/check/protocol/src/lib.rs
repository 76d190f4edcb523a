//! What the three parts of the checks inside kernels say to each other.
//!
//! The layer sends a [`Request`] to the command, as one line of JSON, and the rewriter's [`Reply`]
//! has the checked source and its [`Table`]. A checked kernel writes each [`Record`] into its [`log`].

#![forbid(unsafe_code)]

pub mod log;
mod options;
mod probe;
mod request;
mod table;

pub use log::Record;
pub use options::Options;
pub use probe::{Macro, Macros, Probe, Question};
pub use request::{Checks, Habits, Reason, Reply, Request, Rewritten, UNLIKE, VARIABLE};
pub use table::{Action, Kernel, Location, Site, Table, Warning, WarningKind};

/// Property tests are seeded, so that a failure repeats.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
