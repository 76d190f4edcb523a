//! What is known of each kind of object, by itself.

pub(crate) mod binaries;
pub(crate) mod command_buffer;
pub(crate) mod device;
pub(crate) mod kernel;
pub(crate) mod memory;
pub(crate) mod program;
pub(crate) mod queue;
pub(crate) mod quirks;
pub(crate) mod region;
pub(crate) mod request;
