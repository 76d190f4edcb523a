//! The prefix whose libraries this command uses, and the files for a new one.

#![forbid(unsafe_code)]

mod bundle;
mod locate;
mod payload;

pub(crate) use locate::Prefix;
#[cfg(unix)]
pub(crate) use {locate::is_a_clmux_loader, payload::layout};
