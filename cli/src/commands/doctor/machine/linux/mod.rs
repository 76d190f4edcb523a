//! Linux and its distributions.

mod access;
mod boards;
mod drivers;
mod gpus;
mod modules;
mod packages;

pub(crate) use access::*;
pub(crate) use drivers::*;
pub(crate) use gpus::*;
pub(crate) use modules::*;
pub(crate) use packages::*;
