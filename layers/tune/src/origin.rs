//! The controls' own part of each object.

use std::path::PathBuf;

pub(crate) type State = clmux_state::State<Origin>;

/// How a program came to be.
#[derive(Default)]
pub(crate) enum Origin {
    /// Its source is saved, and the options of its builds go to this file.
    Saved(PathBuf),
    /// From a binary that the controls did not reach.
    Unreached,
    #[default]
    Other,
}
