//! The mistakes that lie between commands: races, mapped memory, and memory that was never written.

mod commands;
mod dependencies;
mod memory_state;
mod races;

pub(crate) use commands::{Schedule, stream_of};
