//! The trace layer: its wrappers, what it knows of each function, and the names of constants.

pub(super) mod constants;
pub(super) mod functions;
mod shape;
pub(super) mod wrappers;
