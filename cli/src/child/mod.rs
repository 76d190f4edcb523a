//! Child processes: the user's programs, and the trials in which drivers' code is run.

mod answers;
mod job;
mod kernel;
pub(crate) mod launch;
pub(crate) mod probe;
pub(crate) mod serve;
mod trials;

pub(crate) use answers::*;
pub(crate) use trials::Trials;
