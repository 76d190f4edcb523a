//! Running a program under a layer of the kit, and having the last word on it.
//!
//! `clmux_kit::supervisor` describes how the two talk.

mod layer;
mod mailbox;
mod output;
mod ranks;
#[cfg(unix)]
pub(crate) mod rewriter;
mod run;

pub(crate) use output::Format;
pub(crate) use run::{Ending, LastWord, Tool};
