//! Guard zones, which show a kernel's writes past the ends of a buffer on the real device.
//!
//! The program's buffer lies in the middle of a larger one. The bytes on either side hold a pattern
//! before a launch, and are read back after it.

mod backlog;
mod filling;
mod hooks;
mod inspector;
mod launch;
mod memory;
mod queue_state;
mod reading;
mod slots;
mod zones;

pub(crate) use hooks::{INTERCEPTED, LAUNCHES, intercept, launch_with};
pub(crate) use inspector::{Inspector, Submission};
pub(crate) use memory::Buffers;
pub(crate) use slots::{Need, Slot, Slots};
