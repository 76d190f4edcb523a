//! The layer kit: what it knows of each function, typed arguments, and the names of constants.

pub(super) mod args;
pub(super) mod constants;
pub(super) mod functions;
pub(super) mod params;
pub(super) mod signatures;
