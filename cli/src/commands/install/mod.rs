//! `clmux install` and `clmux uninstall`

#![forbid(unsafe_code)]

mod advice;
mod command;
mod lock;
mod plan;
mod record;
mod root;
pub(super) mod uninstall;

pub(super) use command::{Args, run};
