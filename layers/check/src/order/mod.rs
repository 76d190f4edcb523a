//! Which commands the program has put in order. Nothing here calls a driver.
//!
//! Wherever a bound on memory or time is reached, the answer leans to "in order", so that a
//! mistake may be missed but none is made up.

mod clock;
mod history;
mod host_memory;
mod ranges;
mod streams;

pub(crate) use clock::{Clock, Command, Stamp, Stream};
pub(crate) use history::{Access, Effect, History, Race, Undecided};
pub(crate) use host_memory::{HostMemory, Upload};
pub(crate) use streams::{Dependencies, Order};
