//! Names from earlier releases, kept so that code which uses them still compiles.
//!
//! `sync::Chain` is one more: an alias has to stand in its own module.

use core::ffi::c_void;

use crate::driver_table::{DriverTable, Lifetime};
#[doc(hidden)]
pub use crate::fast_path::{allow_fast_path as permit_lanes, enable_fast_path as open_lane};
use crate::general_path::general_table;
use crate::generated::table::Table;
use crate::sync::leak;
#[doc(hidden)]
pub use crate::{DriverTable as Route, Lifetime as Tenure};

impl DriverTable {
    #[doc(hidden)]
    pub fn announce(key: usize, icd2: bool, lifetime: Lifetime, table: Table) -> &'static Self {
        leak(Self::register(key, icd2, lifetime, table))
    }
}

/// A table through which a call on `object` reaches its driver.
///
/// # Safety
/// `object` is NULL or a live OpenCL object.
#[doc(hidden)]
pub unsafe fn table_for(_object: *mut c_void) -> &'static Table {
    general_table()
}
