//! Where the time went, and what could save some.

mod figures;
mod read;
mod remarks;
mod screen;

pub(super) use figures::Summary;
pub(crate) use figures::open_json;
