//! Reads the OpenCL API into a small model, and emits every generated file from it.

#![forbid(unsafe_code)]

mod emit;
mod facts;
mod meaning;
pub mod model;
mod parse;

pub use emit::{Output, outputs};
pub use parse::read_api;
