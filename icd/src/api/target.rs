//! Which driver gets a call that takes a platform.

#![forbid(unsafe_code)]

use clmux_dispatch::types::cl_platform_id;
use clmux_dispatch::{RawFn, Slot, Table, routed_table};

use crate::driver::raw_table::RawTable;
use crate::listing::{Listing, Shown};
use crate::os::Module;
use crate::{Handle, startup};

#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub(crate) handle: cl_platform_id,
    pub(crate) table: &'static Table,
    /// `None` for a platform that we did not list, as one from another loader.
    pub(super) listed: Option<&'static Shown>,
}

impl Target {
    pub(crate) fn named_or_default(platform: cl_platform_id) -> Option<Self> {
        if platform.is_null() { Self::default() } else { Self::named(platform) }
    }

    pub(super) fn default() -> Option<Self> {
        let default = Listing::current().default_platform();
        if default.is_none() {
            startup::hint_at_doctor();
        }
        default.map(Self::of)
    }

    pub(super) fn named(platform: cl_platform_id) -> Option<Self> {
        let (listing, handle) = (Listing::current(), Handle::new(platform));
        if let Some(shown) = listing.shown.iter().find(|shown| shown.platform.handle == handle) {
            return Some(Self::of(shown));
        }
        let plausible = listing.members.sole_back_end().is_none() && is_icd_object(handle);
        plausible.then_some(Self { handle: platform, table: routed_table(), listed: None })
    }

    fn of(shown: &'static Shown) -> Self {
        Self {
            handle: shown.platform.handle.as_ptr(),
            table: shown.platform.table,
            listed: Some(shown),
        }
    }
}

/// Whether `handle` begins with something like a dispatch table. It may be any number.
#[cold]
fn is_icd_object(handle: Handle) -> bool {
    RawTable::address_in(handle).and_then(|table| RawTable::at(table, Some(2))).is_some_and(
        |table| {
            let is_function = |word: RawFn| {
                Module::containing(word.address())
                    .is_some_and(|module| module.has_code_at(word.address()))
            };
            table.is_tagged_at(Slot::clGetPlatformIDs)
                || table.get(Slot::clGetPlatformInfo).is_some_and(is_function)
        },
    )
}
