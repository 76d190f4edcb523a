//! The calls that find their platform among context properties.

use std::ptr;

use clmux_discovery::Handle;
use clmux_dispatch::types::*;
use clmux_dispatch::{
    Slot, enable_fast_path, fail, platform_among, properties, resolve, signature,
};

use super::target::Target;
use crate::listing::{self, Listing};

type Notify = Option<unsafe extern "system" fn(*const c_char, *const c_void, usize, *mut c_void)>;

pub(super) unsafe extern "system" fn create_context(
    properties: *const cl_context_properties,
    num_devices: cl_uint,
    devices: *const cl_device_id,
    notify: Notify,
    user_data: *mut c_void,
    errcode_ret: *mut cl_int,
) -> cl_context {
    // SAFETY: the OpenCL contract, which `creator` needs too.
    unsafe {
        match creator(properties, num_devices, devices) {
            Ok((create, object)) => in_use(
                object,
                create(properties, num_devices, devices, notify, user_data, errcode_ret),
            ),
            Err(error) => fail(errcode_ret, error),
        }
    }
}

/// The `clCreateContext` of the named platform or else of the first device, and which that was.
///
/// # Safety
/// The arguments are those of `clCreateContext`.
unsafe fn creator(
    properties: *const cl_context_properties,
    num_devices: cl_uint,
    devices: *const cl_device_id,
) -> Result<(signature::clCreateContext, *mut c_void), cl_int> {
    // SAFETY: the properties are NULL or end with a zero name.
    if let Some(platform) = unsafe { platform_among(properties) } {
        let listing = listing::for_platform(platform);
        let target = Target::named(&listing, platform).ok_or(CL_INVALID_PLATFORM)?;
        return Ok((target.table.clCreateContext, platform));
    }
    if num_devices == 0 || devices.is_null() {
        return Err(CL_INVALID_VALUE);
    }
    // SAFETY: there is a first device, and the function comes from the slot of its type.
    unsafe {
        Ok((resolve(*devices, Slot::clCreateContext).ok_or(CL_INVALID_DEVICE)?.cast(), *devices))
    }
}

pub(super) unsafe extern "system" fn create_context_from_type(
    properties: *const cl_context_properties,
    device_type: cl_device_type,
    notify: Notify,
    user_data: *mut c_void,
    errcode_ret: *mut cl_int,
) -> cl_context {
    // SAFETY: the OpenCL contract. A list of devices that is passed on has the stated length.
    unsafe {
        let named = platform_among(properties);
        let listing = listing::for_platform(named.unwrap_or_default());
        let Some(target) = Target::among_properties(&listing, named) else {
            return fail(errcode_ret, CL_INVALID_PLATFORM);
        };
        let from_type = |properties, errcode_ret| {
            (target.table.clCreateContextFromType)(
                properties,
                device_type,
                notify,
                user_data,
                errcode_ret,
            )
        };
        let context = match target.chosen_devices(device_type) {
            None if named.is_some() => from_type(properties, errcode_ret),
            None => on_default_platform(&listing, target, properties, errcode_ret, from_type),
            Some(Err(error)) => fail(errcode_ret, error),
            Some(Ok(chosen)) if chosen.is_empty() => fail(errcode_ret, CL_DEVICE_NOT_FOUND),
            Some(Ok(chosen)) => {
                let devices: Vec<_> = chosen.into_iter().map(Handle::as_ptr).collect();
                let count = devices.len() as cl_uint;
                (target.table.clCreateContext)(
                    properties,
                    count,
                    devices.as_ptr(),
                    notify,
                    user_data,
                    errcode_ret,
                )
            }
        };
        in_use(target.handle, context)
    }
}

/// Has `create` make a context on `target`, which the properties do not name.
///
/// A program can read its properties back, so the platform is added to them only if the driver
/// has several to choose from, or insists.
///
/// # Safety
/// `list` and `errcode_ret` are as for `clCreateContextFromType`.
unsafe fn on_default_platform(
    listing: &Listing,
    target: Target<'_>,
    list: *const cl_context_properties,
    errcode_ret: *mut cl_int,
    create: impl Fn(*const cl_context_properties, *mut cl_int) -> cl_context,
) -> cl_context {
    let driver = target.listed.map(|visible| &visible.platform.driver);
    let alone = listing.all.iter().filter(|platform| Some(&platform.driver) == driver).count() == 1;

    let mut status = CL_SUCCESS;
    let mut context = if alone { create(list, &mut status) } else { ptr::null_mut() };
    if !alone || context.is_null() && status == CL_INVALID_PLATFORM {
        let platform = [CL_CONTEXT_PLATFORM, target.handle.expose_provenance().cast_signed()];
        // SAFETY: the list is NULL or ends with a zero name.
        let named: Vec<_> =
            unsafe { properties(list) }.chain([platform]).flatten().chain([0]).collect();
        context = create(named.as_ptr(), &mut status);
    }
    // SAFETY: `errcode_ret` is NULL or writable.
    if let Some(errcode) = unsafe { errcode_ret.as_mut() } {
        *errcode = status;
    }
    context
}

/// A driver that has made a context is in use, and goes on the fast path.
///
/// # Safety
/// `object` is the live platform or device that `context` was asked of.
unsafe fn in_use(object: *mut c_void, context: cl_context) -> cl_context {
    if !context.is_null() {
        // SAFETY: the driver has just made a context for the object, so that is live.
        unsafe { enable_fast_path(object) };
    }
    context
}
