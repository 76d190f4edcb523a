//! What the kit knows of OpenCL's functions and constants.

pub(crate) mod description;
mod function;
pub(crate) mod kind;
pub mod names;
pub(crate) mod param;
pub(crate) mod signature;
