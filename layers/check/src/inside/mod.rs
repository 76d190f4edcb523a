//! Checks inside kernels.
//!
//! Beside each program lies a copy of the layer's own, built from a rewritten source, and beside each
//! kernel a twin from that copy. A launch runs the twin. All else that the program does, it does with
//! its own objects, so there is nothing to hide.

mod checked;
mod counts;
mod exchange;
mod findings;
mod hooks;
mod kernels;
mod launch;
mod logs;
mod programs;
mod rebuilds;
mod rewriter;

pub(crate) use hooks::Inside;
pub(crate) use launch::Prepared;
