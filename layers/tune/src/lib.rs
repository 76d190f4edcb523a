//! The layer that carries out the controls. The loader checks their values, and brings the layer
//! in only when one is on. `docs/tuning.md` is the manual.

#![forbid(unsafe_code)]

mod device_type;
mod extensions;
mod origin;
mod programs;
mod tuner;
mod wait;

clmux_kit::export_layer!(tuner::Tuner, "clmux tune");
clmux_kit::export_loader_link!();

/// Property tests are seeded, so that a failure repeats.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
