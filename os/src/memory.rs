//! How much of someone else's memory can be read.

#![forbid(unsafe_code)]

use crate::system::{PAGE, is_page_readable};

/// How many of the `length` bytes at `address` can be read.
pub fn readable_length(address: usize, length: usize) -> usize {
    let end = address.saturating_add(length);
    let mut pages = (address & !(PAGE - 1)..end).step_by(PAGE);
    let stop = pages.find(|&page| !is_page_readable(page)).unwrap_or(end);
    stop.saturating_sub(address)
}
