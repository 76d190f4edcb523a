//! Intel's offline compiler.

mod library;
mod quiet;

pub(crate) use library::{InputFile, Ocloc, availability};
