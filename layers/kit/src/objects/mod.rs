//! The objects that the program holds.

mod object;
mod register;
mod table;

pub use object::{Facts, Object};
pub use table::{Follow, Objects};
