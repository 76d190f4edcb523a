//! The `clmux` command.

mod child;
mod commands;
mod drivers;
mod ocloc;
mod os;
mod prefix;
mod remedy;
mod supervisor;
mod text;

use std::process::ExitCode;

fn main() -> ExitCode {
    commands::run().unwrap_or_else(|error| {
        eprintln!("clmux: {error:#}");
        ExitCode::FAILURE
    })
}

/// Property tests are seeded, so that a failure repeats.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(0x00C1_0C15);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
