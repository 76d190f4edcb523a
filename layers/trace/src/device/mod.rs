//! Timing commands on the device.
//!
//! The tracer turns profiling on, holds an event for each command that it times, and polls it during the
//! program's own calls. It never waits for one. It sets no callback either: those come late, and
//! some drivers hold the event's lock during them.

mod backlog;
mod command;
mod hide_profiling;
mod hooks;
mod placement;
mod profiling_queue;
mod queues;
mod timer;
mod watch;

pub(crate) use timer::Timer;
pub(crate) use watch::Watched;
