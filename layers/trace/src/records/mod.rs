//! What the reports are made from. It all lies in the journal, so that it outlives a crash.

pub(crate) mod layout;
mod objects;
mod rows;
mod tally;
mod writer;

pub(crate) use objects::{Own, State, Tracked};
pub(crate) use rows::Rows;
pub(crate) use tally::{Choice, Group, KEPT_TIMES, Tallies, Tally};
pub(crate) use writer::Records;
