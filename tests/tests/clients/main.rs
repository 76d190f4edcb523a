//! Real programs, unmodified, on our loader and on ocl-icd, and under each tool.
//! `cargo xtask test --clients` installs and runs them all.

mod choosing;
mod conda;
mod layers_conda;
mod programs;
mod pythons;
mod remote;
mod stage;
mod suites;
