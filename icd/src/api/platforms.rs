//! Listing platforms, and unloading their compilers.

use clmux_dispatch::types::*;

use super::lists::answer_list;
use super::target::Target;
use crate::host::hint;
use crate::listing;

pub(super) unsafe extern "system" fn get_platform_ids(
    num_entries: cl_uint,
    platforms: *mut cl_platform_id,
    num_platforms: *mut cl_uint,
) -> cl_int {
    let listing = if platforms.is_null() { listing::chosen() } else { listing::ordered() };
    let handles = listing.visible.iter().map(|visible| visible.platform.handle);
    // SAFETY: the OpenCL contract.
    let status = unsafe {
        answer_list(handles, CL_PLATFORM_NOT_FOUND_KHR, (num_entries, platforms, num_platforms))
    };
    if status == CL_PLATFORM_NOT_FOUND_KHR {
        hint::give();
    }
    status
}

/// The ICD extension makes this do nothing: it names no driver.
pub(super) extern "system" fn unload_compiler() -> cl_int {
    CL_SUCCESS
}

/// The one call in which NULL does not mean the default platform.
pub(super) unsafe extern "system" fn unload_platform_compiler(platform: cl_platform_id) -> cl_int {
    let listing = listing::chosen();
    let Some(target) = Target::named(&listing, platform) else { return CL_INVALID_PLATFORM };
    // SAFETY: the OpenCL contract.
    unsafe { (target.table.clUnloadPlatformCompiler)(platform) }
}
