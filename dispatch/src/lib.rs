//! The OpenCL dispatch table, and how a call gets from an export to its driver.
//!
//! This crate is `no_std`: it cannot touch files, the environment or the dynamic linker. Nothing
//! on the way of a call locks, allocates or writes to shared memory.
//!
//! [`Table`], [`Slot`], [`STUBS`], [`RawFn`], [`signature`], [`types`], [`answer`] and [`fail`] are
//! for anyone who writes a driver or a layer in Rust. The rest serves clmux's own crates.

#![no_std]

extern crate alloc;

mod arguments;
mod driver_table;
mod fast_path;
mod general_path;
mod routing;
mod shortcut;
pub mod sync;
mod table;
pub mod types;
mod version;

#[rustfmt::skip]
#[allow(non_snake_case, non_camel_case_types, reason = "OpenCL's own names")]
mod generated {
    pub(crate) mod fetched;
    pub(crate) mod routed;
    pub(crate) mod statuses;
    pub(crate) mod stubs;
    pub(crate) mod table;
}

pub use arguments::{answer, c_string, fail, first_of, platform_among, properties};
pub use driver_table::{DriverTable, Lifetime};
pub use fast_path::{
    allow_fast_path, enable_fast_path, function_for, function_for_list, set_general_table,
};
pub use general_path::{general_table, routed_table};
pub use generated::fetched::extension_entry;
pub use generated::routed::ROUTED;
pub use generated::statuses::status_name;
pub use generated::stubs::STUBS;
pub use generated::table::{NEWEST, NEWEST_TEXT, SLOTS, Slot, Table, signature};
pub use routing::{ICD2_TAG, resolve, set_own_code, set_sole_back_end};
pub use table::{RawFn, Slots};
pub use version::Version;
