//! Listing devices, less those that `CLMUX_DEVICES` hides.

use clmux_dispatch::types::*;

use super::{Target, answer_list};
use crate::Handle;

pub(super) unsafe extern "system" fn get_device_ids(
    platform: cl_platform_id,
    device_type: cl_device_type,
    num_entries: cl_uint,
    devices: *mut cl_device_id,
    num_devices: *mut cl_uint,
) -> cl_int {
    let Some(target) = Target::named_or_default(platform) else { return CL_INVALID_PLATFORM };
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

impl Target {
    /// The visible devices of a type; `None` if the platform hides none, and the driver can answer.
    pub(super) fn chosen_devices(
        self,
        device_type: cl_device_type,
    ) -> Option<Result<Vec<Handle>, cl_int>> {
        let shown = self.listed?;
        let chosen = shown.chosen.as_ref()?;
        Some(shown.platform.device_handles(device_type).map(|mut handles| {
            handles.retain(|handle| chosen.contains(handle));
            // The driver's default device is hidden, so the first visible one takes its place.
            if handles.is_empty() && device_type & CL_DEVICE_TYPE_DEFAULT != 0 {
                handles.extend(chosen.first());
            }
            handles
        }))
    }
}
