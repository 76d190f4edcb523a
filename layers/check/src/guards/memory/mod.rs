//! The guarded buffers, from their making to their release, and what the program is told of them.

mod buffers;
mod census;
pub(super) mod copies;
mod entry;
mod placement;
pub(super) mod queries;

pub(crate) use buffers::Buffers;
pub(super) use census::MOST_GUARDED;
pub(super) use entry::Guard;
