//! Which driver gets a call that takes a platform.

use std::ffi::CStr;

use clmux_discovery::Handle;
use clmux_discovery::driver::is_icd_object;
use clmux_dispatch::types::*;
use clmux_dispatch::{RawFn, STUBS, Slot, Table, routed_table};

use crate::host::hint;
use crate::listing::{Listing, Visible};

#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub(crate) handle: cl_platform_id,
    pub(crate) table: &'a Table,
    /// `None` for a platform that we did not list, as one from another loader.
    pub(super) listed: Option<&'a Visible>,
}

impl<'a> Target<'a> {
    pub(crate) fn named_or_default(listing: &'a Listing, platform: cl_platform_id) -> Option<Self> {
        if !platform.is_null() {
            return Self::named(listing, platform);
        }
        let default = listing.default_platform();
        if default.is_none() {
            hint::give();
        }
        default.map(Self::of)
    }

    /// Among properties, a NULL platform is invalid: only one that is left out means the default.
    pub(super) fn among_properties(
        listing: &'a Listing,
        named: Option<cl_platform_id>,
    ) -> Option<Self> {
        match named {
            Some(platform) => Self::named(listing, platform),
            None => Self::named_or_default(listing, std::ptr::null_mut()),
        }
    }

    pub(super) fn named(listing: &'a Listing, platform: cl_platform_id) -> Option<Self> {
        let handle = Handle::new(platform);
        if let Some(visible) = listing.find(handle) {
            return Some(Self::of(visible));
        }
        let plausible = listing.sole_back_end().is_none() && is_icd_object(handle);
        plausible.then_some(Self { handle: platform, table: routed_table(), listed: None })
    }

    fn of(visible: &'a Visible) -> Self {
        let platform = &visible.platform;
        Self { handle: platform.handle.as_ptr(), table: platform.table(), listed: Some(visible) }
    }

    pub(super) fn lacks(self, slot: Slot) -> bool {
        self.table.get(slot) == STUBS.get(slot)
    }

    /// The driver's own extension function of this name.
    pub(super) fn extension(self, name: &CStr) -> Option<RawFn> {
        match self.listed {
            // Before OpenCL 1.2 a driver has only the call that takes no platform.
            Some(listed) if self.lacks(Slot::clGetExtensionFunctionAddressForPlatform) => {
                listed.platform.extension(name)
            }
            // SAFETY: this is the platform's own table, and the name is a C string.
            _ => RawFn::new(unsafe {
                (self.table.clGetExtensionFunctionAddressForPlatform)(self.handle, name.as_ptr())
            }),
        }
    }

    /// The visible devices of a type; `None` if the platform hides none, and the driver can answer.
    pub(super) fn chosen_devices(
        self,
        device_type: cl_device_type,
    ) -> Option<Result<Vec<Handle>, cl_int>> {
        let visible = self.listed?;
        let chosen = visible.chosen.as_ref()?;
        Some(visible.platform.device_handles(device_type).map(|mut handles| {
            handles.retain(|handle| chosen.contains(handle));
            // The driver's default device is hidden, so the first visible one takes its place.
            if handles.is_empty() && device_type & CL_DEVICE_TYPE_DEFAULT != 0 {
                handles.extend(chosen.first());
            }
            handles
        }))
    }
}
