//! The mistakes that lie between commands: races, missing flushes, and memory that is mapped, freed
//! or never written.

mod commands;
mod dependencies;
mod flushes;
mod frees;
mod memory_state;
mod races;

pub(crate) use commands::Schedule;
pub(crate) use dependencies::stream_of;
