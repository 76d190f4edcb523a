//! The queries for the devices that can share with OpenGL, Direct3D or VA-API, less those that
//! `CLMUX_DEVICES` hides.

use std::ffi::CStr;
use std::ptr;

use clmux_discovery::Handle;
use clmux_dispatch::types::*;
use clmux_dispatch::{RawFn, answer, platform_among, signature};

use super::lists::{ListAnswer, answer_list};
use super::target::Target;
use crate::listing;

pub(super) unsafe extern "system" fn get_gl_context_info(
    properties: *const cl_context_properties,
    query: cl_gl_context_info,
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
) -> cl_int {
    // SAFETY: the properties are NULL or end with a zero name.
    let named = unsafe { platform_among(properties) };
    let listing = listing::for_platform(named.unwrap_or_default());
    let Some(target) = Target::among_properties(&listing, named) else {
        return CL_INVALID_PLATFORM;
    };
    // SAFETY: each use gives room for `size` bytes.
    let ask = |size, value, size_ret| unsafe {
        (target.table.clGetGLContextInfoKHR)(properties, query, size, value, size_ret)
    };
    let is_for_devices =
        matches!(query, CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR | CL_DEVICES_FOR_GL_CONTEXT_KHR);
    let Some(mut room) = target.room_for_devices().filter(|_| is_for_devices) else {
        return ask(size, value, size_ret);
    };
    let mut filled = 0;
    match ask(size_of_val(&*room), room.as_mut_ptr().cast(), &mut filled) {
        CL_SUCCESS => {
            // With no device left, the extension wants success and a size of 0.
            let devices = target.visible_of(room, filled / size_of::<cl_device_id>());
            let bytes =
                devices.iter().flat_map(|device| device.as_ptr().expose_provenance().to_ne_bytes());
            // SAFETY: the program gave room for `size` bytes.
            unsafe { answer(&bytes.collect::<Vec<_>>(), size, value, size_ret) }
        }
        error => error,
    }
}

/// Defines a query whose last three arguments are those of `clGetDeviceIDs`.
macro_rules! device_query {
    ($name:ident, $slot:ident, $($argument:ident: $type:ty),*) => {
        pub(super) unsafe extern "system" fn $name(
            platform: cl_platform_id,
            $($argument: $type,)*
            num_entries: cl_uint,
            devices: *mut cl_device_id,
            num_devices: *mut cl_uint,
        ) -> cl_int {
            // SAFETY: the arguments are the program's, but for a list with the stated room.
            unsafe {
                list_visible(platform, (num_entries, devices, num_devices), &|target, (room, list, count)| {
                    (target.table.$slot)(target.handle, $($argument,)* room, list, count)
                })
            }
        }
    };
}

device_query!(from_d3d10, clGetDeviceIDsFromD3D10KHR, source: cl_uint, object: *mut c_void, set: cl_uint);
device_query!(from_d3d11, clGetDeviceIDsFromD3D11KHR, source: cl_uint, object: *mut c_void, set: cl_uint);
device_query!(
    from_dx9, clGetDeviceIDsFromDX9MediaAdapterKHR,
    count: cl_uint, types: *mut cl_uint, adapters: *mut c_void, set: cl_uint
);

/// The makers' own queries. They have no slots, and all have the type of that for Direct3D 10.
const MAKERS_QUERIES: [(&CStr, signature::clGetDeviceIDsFromD3D10KHR); 5] = [
    (c"clGetDeviceIDsFromVA_APIMediaAdapterINTEL", from_maker::<0>),
    (c"clGetDeviceIDsFromDX9INTEL", from_maker::<1>),
    (c"clGetDeviceIDsFromD3D9NV", from_maker::<2>),
    (c"clGetDeviceIDsFromD3D10NV", from_maker::<3>),
    (c"clGetDeviceIDsFromD3D11NV", from_maker::<4>),
];

/// Our stand-in for the maker's query of this name.
pub(super) fn makers_query(name: &CStr) -> Option<RawFn> {
    let (_, ours) = MAKERS_QUERIES.into_iter().find(|(known, _)| *known == name)?;
    RawFn::new(ours as *mut c_void)
}

unsafe extern "system" fn from_maker<const INDEX: usize>(
    platform: cl_platform_id,
    source: cl_uint,
    object: *mut c_void,
    set: cl_uint,
    num_entries: cl_uint,
    devices: *mut cl_device_id,
    num_devices: *mut cl_uint,
) -> cl_int {
    let (name, _) = MAKERS_QUERIES[INDEX];
    let ask = |target: Target<'_>, (room, list, count)| {
        let found = target.extension(name).or_else(|| target.listed?.platform.extension(name));
        let Some(query) = found else { return CL_INVALID_PLATFORM };
        // SAFETY: the function of that name has this type. The arguments are the program's, but for
        // a list with the stated room.
        unsafe {
            let query: signature::clGetDeviceIDsFromD3D10KHR = query.cast();
            query(target.handle, source, object, set, room, list, count)
        }
    };
    // SAFETY: the extension's contract.
    unsafe { list_visible(platform, (num_entries, devices, num_devices), &ask) }
}

/// # Safety
/// `wanted` is as for [`answer_list`].
#[inline(never)]
unsafe fn list_visible(
    platform: cl_platform_id,
    wanted: ListAnswer,
    ask: &dyn Fn(Target<'_>, ListAnswer) -> cl_int,
) -> cl_int {
    let listing = listing::for_platform(platform);
    let Some(target) = Target::named_or_default(&listing, platform) else {
        return CL_INVALID_PLATFORM;
    };
    let Some(mut room) = target.room_for_devices() else {
        return ask(target, wanted);
    };
    let mut count = 0;
    match ask(target, (room.len() as cl_uint, room.as_mut_ptr(), &mut count)) {
        // SAFETY: `wanted` is as that function needs it.
        CL_SUCCESS => unsafe {
            answer_list(
                target.visible_of(room, count as usize).into_iter(),
                CL_DEVICE_NOT_FOUND,
                wanted,
            )
        },
        error => error,
    }
}

impl Target<'_> {
    /// Room for all of the platform's devices; `None` if it hides none, and the driver can answer.
    fn room_for_devices(self) -> Option<Vec<cl_device_id>> {
        let listed = self.listed.filter(|listed| listed.chosen.is_some())?;
        Some(vec![ptr::null_mut(); listed.platform.devices.len()])
    }

    /// Those of the first `count` of `devices` that programs see.
    fn visible_of(self, devices: Vec<cl_device_id>, count: usize) -> Vec<Handle> {
        let chosen = self.listed.and_then(|listed| listed.chosen.as_deref()).unwrap_or_default();
        devices.into_iter().take(count).map(Handle::new).filter(|it| chosen.contains(it)).collect()
    }
}
