//! Linux and its distributions.

mod drivers;
mod gpus;
mod packages;

pub(crate) use drivers::*;
pub(crate) use gpus::*;
pub(crate) use packages::*;
