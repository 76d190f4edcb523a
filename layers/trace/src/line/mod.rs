//! A call as one line of text.

mod argument;
mod names;
mod writer;

pub(crate) use names::Names;
pub(crate) use writer::{Line, Naming};
