//! `CLMUX_PROBE`: trying a driver in a child process before loading it here.

#![forbid(unsafe_code)]

mod cache;
mod prober;

pub(crate) use prober::{BEGUN, Prober, SURVIVED, role};
