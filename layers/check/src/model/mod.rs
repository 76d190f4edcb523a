//! The checker's own part of what is known of each object: the rest is in `clmux_state`.

mod mappings;
mod storage;
mod table;

pub(crate) use mappings::Mapping;
pub(crate) use storage::Accessor;
pub(crate) use table::{Launch, Model, Tracked};
