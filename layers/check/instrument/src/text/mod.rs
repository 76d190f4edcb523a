//! The preprocessed source: its tokens, and the way back to the user's lines.

mod excerpt;
mod expanded;
mod files;
mod unused;
pub(crate) mod words;

pub(crate) use expanded::{Locator, Text};
pub(crate) use files::{Files, MAIN};
pub(crate) use words::{Span, is_name};
