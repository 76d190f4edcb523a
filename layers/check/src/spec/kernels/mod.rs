//! Giving a kernel its arguments, and launching it.

pub(super) mod arguments;
pub(super) mod launches;
mod operands;
mod sizes;
pub(super) mod trials;
