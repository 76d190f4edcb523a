//! Listing devices, less those that `CLMUX_DEVICES` hides.

use clmux_dispatch::types::*;

use super::lists::answer_list;
use super::target::Target;
use crate::listing;

pub(super) unsafe extern "system" fn get_device_ids(
    platform: cl_platform_id,
    device_type: cl_device_type,
    num_entries: cl_uint,
    devices: *mut cl_device_id,
    num_devices: *mut cl_uint,
) -> cl_int {
    let listing = listing::for_platform(platform);
    let Some(target) = Target::named_or_default(&listing, platform) else {
        return CL_INVALID_PLATFORM;
    };
    // SAFETY: the OpenCL contract.
    unsafe {
        match target.chosen_devices(device_type) {
            None => (target.table.clGetDeviceIDs)(
                target.handle,
                device_type,
                num_entries,
                devices,
                num_devices,
            ),
            Some(Ok(chosen)) => answer_list(
                chosen.into_iter(),
                CL_DEVICE_NOT_FOUND,
                (num_entries, devices, num_devices),
            ),
            Some(Err(error)) => error,
        }
    }
}
