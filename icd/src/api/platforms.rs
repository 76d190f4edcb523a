//! Listing platforms, and unloading their compilers.

use clmux_dispatch::types::*;

use super::{Target, answer_list};
use crate::listing::Listing;
use crate::startup;

pub(super) unsafe extern "system" fn get_platform_ids(
    num_entries: cl_uint,
    platforms: *mut cl_platform_id,
    num_platforms: *mut cl_uint,
) -> cl_int {
    let handles = Listing::current().shown.iter().map(|shown| shown.platform.handle);
    // SAFETY: the OpenCL contract.
    let status = unsafe {
        answer_list(handles, CL_PLATFORM_NOT_FOUND_KHR, (num_entries, platforms, num_platforms))
    };
    if status == CL_PLATFORM_NOT_FOUND_KHR {
        startup::hint_at_doctor();
    }
    status
}

/// The ICD extension makes this do nothing: it names no driver.
pub(super) extern "system" fn unload_compiler() -> cl_int {
    CL_SUCCESS
}

/// The one call in which NULL does not mean the default platform.
pub(super) unsafe extern "system" fn unload_platform_compiler(platform: cl_platform_id) -> cl_int {
    let Some(target) = Target::named(platform) else { return CL_INVALID_PLATFORM };
    // SAFETY: the OpenCL contract.
    unsafe { (target.table.clUnloadPlatformCompiler)(platform) }
}
