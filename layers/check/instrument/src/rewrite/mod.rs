//! Making the checked source.
//!
//! Beside each variable or parameter that is a pointer lies a `clmux_range`, which says what object
//! it was made from. Each access is wrapped in a macro of the prelude, and held against that range.

mod barriers;
mod body;
mod builtins;
mod edits;
mod expressions;
mod functions;
mod loops;
mod pointers;
mod source;
mod statements;
mod whole;

pub(crate) use source::program;
