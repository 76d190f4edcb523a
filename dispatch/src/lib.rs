//! The OpenCL dispatch table, and the ways a call takes through it.
//!
//! This crate is `no_std`: it cannot touch files, the environment or the dynamic linker. Nothing
//! on the way of a call locks, allocates or writes to shared memory.

#![no_std]

extern crate alloc;

mod arguments;
mod lane;
mod layers;
mod route;
pub mod sync;
mod table;
pub mod types;

#[rustfmt::skip]
#[allow(non_snake_case, non_camel_case_types, reason = "OpenCL's own names")]
mod generated {
    pub(crate) mod fetched;
    pub(crate) mod routed;
    pub(crate) mod stubs;
    pub(crate) mod table;
}

pub use arguments::{answer, fail, first_of, platform_among, properties};
pub use generated::fetched::extension_entry;
pub use generated::routed::ROUTED;
pub use generated::stubs::STUBS;
pub use generated::table::{NEWEST, NEWEST_TEXT, SLOTS, Slot, Table, signature};
pub use lane::{open_lane, permit_lanes, routed_table, table_for};
pub use layers::{general_table, set_general_table};
pub use route::{ICD2_TAG, Route, Tenure, resolve, set_own_code, set_sole_back_end};
pub use table::{RawFn, Slots, Version};
