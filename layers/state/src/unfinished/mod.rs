//! The launches that have not been seen to end. A kernel's fault shows only in a later call, or as
//! the death of the process, and then these are the suspects.

mod entries;
mod list;
mod row;
mod suspects;

pub use list::{Ticket, Unfinished};
pub use row::Likeness;
pub use suspects::{Suspect, Suspects};
