//! What the summary needs to know of the host's calls, beyond the kit's counts.

mod calls;
mod habits;
mod uploads;

pub(crate) use calls::{Profile, WAITS};
