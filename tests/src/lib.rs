//! What black-box tests and benchmarks are made of: C programs and fakes that are built on demand,
//! and a sandbox in which a child process sees only what the test put there.

#![forbid(unsafe_code)]

mod build;
pub mod cost;
mod launch;
pub mod layer_cost;
pub mod machine;
pub mod python;
mod run;
mod sandbox;
pub mod target;
pub mod wine;

pub use build::{Build, computing, driver, layer, library, program};
pub use run::{Outcome, Run};
pub use sandbox::Sandbox;
