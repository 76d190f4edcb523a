//! Every difference between systems. Each system's module offers the same names.

#[cfg(windows)]
mod other_program;
mod release;
mod types;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(windows)]
pub(crate) use other_program::*;
pub(crate) use release::*;
pub(crate) use types::*;
#[cfg(unix)]
pub(crate) use unix::*;
#[cfg(windows)]
pub(crate) use windows::*;
