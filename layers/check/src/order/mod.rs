//! Which commands the program has put in order. Nothing here calls a driver.
//!
//! Wherever a bound on memory or time is reached, the answer leans to "in order", so that a
//! mistake may be missed but none is made up.

mod clock;
mod handovers;
mod history;
mod host_memory;
mod ranges;
mod streams;

pub(crate) use clock::{Clock, Command, Stamp, Stream};
pub(crate) use handovers::{Handover, Handovers};
pub(crate) use history::{Access, Effect, History, Race, Undecided};
pub(crate) use host_memory::{Change, HostMemory, Upload};
pub(crate) use streams::{Dependencies, Order};
