//! The platforms that programs see.

#![forbid(unsafe_code)]

mod current;
mod platforms;

pub(crate) use current::*;
pub(crate) use platforms::{Listing, Visible};
