//! Findings, and how they are written and counted.

mod finding;
mod json;
mod reporter;
mod tally;

pub(crate) use finding::{Caller, Finding};
pub(crate) use reporter::{Reporter, Written, post_mortem};
