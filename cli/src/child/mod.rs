//! Child processes: the user's programs, and the trials in which drivers' code is run.

mod answers;
mod device_facts;
mod exports;
mod job;
mod kernel;
pub(crate) mod launch;
pub(crate) mod probe;
pub(crate) mod serve;
mod trials;

pub(crate) use answers::*;
#[cfg(unix)]
pub(crate) use device_facts::as_text;
pub(crate) use device_facts::{DeviceFacts, DeviceType};
pub(crate) use trials::Trials;
