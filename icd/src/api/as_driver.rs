//! What another loader sees when a vendor file names us: the backing library, and nothing else.
//!
//! No vendor file is read and no layer is loaded, so nothing here can recurse.

use std::ffi::CStr;
use std::ptr;

use clmux_discovery::driver::{GET_FUNCTION, GetFunction, SET_DATA, SetData};
use clmux_discovery::{Discovery, Handle, Platform};
use clmux_dispatch::sync::{AtomicRef, leak};
use clmux_dispatch::types::*;
use clmux_dispatch::{RawFn, Table};

use super::lists::answer_list;
use crate::host::init_lock::{self, Stage};
use crate::host::{location, settings};

static PLATFORMS: AtomicRef<Vec<Platform>> = AtomicRef::none();

/// The backing library's platforms, if another loader has asked for them.
pub(super) fn platforms() -> &'static [Platform] {
    PLATFORMS.get().map_or(&[], Vec::as_slice)
}

/// `clIcdGetPlatformIDsKHR`
pub(super) unsafe extern "system" fn get_platform_ids(
    num_entries: cl_uint,
    list: *mut cl_platform_id,
    num_platforms: *mut cl_uint,
) -> cl_int {
    init_lock::run(Stage::Loading, || {
        if PLATFORMS.get().is_none() {
            find_platforms();
        }
    });
    let handles = platforms().iter().map(|platform| platform.handle);
    // SAFETY: the contract of the ICD extension.
    unsafe { answer_list(handles, CL_PLATFORM_NOT_FOUND_KHR, (num_entries, list, num_platforms)) }
}

fn find_platforms() {
    let (settings, location) = (settings::read_final(), location::find());
    // SAFETY: loading the backing library is what the other loader asked for.
    let mut discovery = unsafe { Discovery::new(settings, &location) };
    discovery.find_backing_library();
    // The other loader could not route a plain library's objects. An empty answer is not kept:
    // the backing library gives one while it is itself the caller.
    if !discovery.has_sole_back_end() && !discovery.platforms.is_empty() {
        PLATFORMS.set(leak(discovery.platforms));
    }
}

/// `clIcdGetFunctionAddressForPlatformKHR`, for a backing library of ICD 2.0.
pub(super) unsafe extern "system" fn get_function(
    platform: cl_platform_id,
    name: *const c_char,
) -> *mut c_void {
    // SAFETY: the driver's function of this name has this type, and the caller's contract.
    helper(platform, GET_FUNCTION)
        .map_or(ptr::null_mut(), |get| unsafe { get.cast::<GetFunction>()(platform, name) })
}

/// `clIcdSetPlatformDispatchDataKHR`, likewise.
pub(super) unsafe extern "system" fn set_dispatch_data(
    platform: cl_platform_id,
    data: *const Table,
) -> cl_int {
    // SAFETY: the driver's function of this name has this type, and the caller's contract.
    helper(platform, SET_DATA)
        .map_or(CL_INVALID_PLATFORM, |set| unsafe { set.cast::<SetData>()(platform, data) })
}

fn helper(handle: cl_platform_id, name: &CStr) -> Option<RawFn> {
    platforms().iter().find(|platform| platform.handle == Handle::new(handle))?.extension(name)
}
