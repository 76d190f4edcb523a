//! Findings, and how they are written and counted.

mod ending;
mod finding;
mod json;
mod reporter;
mod settings;
mod tally;

pub(crate) use ending::post_mortem;
pub(crate) use finding::{Caller, Finding};
pub(crate) use reporter::{Reporter, Written};
pub(crate) use tally::Counter;
