//! What can be told only from the driver's answer.
//!
//! A refusal alone proves nothing, since drivers refuse legal calls too. It is an error only where
//! the broken condition can be seen.

mod builds;
mod lacks;
pub(super) mod queries;
pub(super) mod refusals;
