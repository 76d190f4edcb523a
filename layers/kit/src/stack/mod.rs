//! Where in the program a call was made.

#![forbid(unsafe_code)]

pub(crate) mod capture;
mod code;
pub(crate) mod frame;
mod libraries;
mod recent;
pub(crate) mod site;
mod steps;
pub(crate) mod symbols;
mod trail;
