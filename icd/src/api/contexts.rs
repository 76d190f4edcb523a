//! The calls that find their platform among context properties.

use std::ptr;

use clmux_dispatch::types::*;
use clmux_dispatch::{Slot, fail, open_lane, platform_among, properties, resolve, signature};

use super::Target;
use crate::Handle;
use crate::listing::Listing;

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
    // SAFETY: the caller's promise.
    if let Some(platform) = unsafe { platform_among(properties) } {
        return Ok((
            Target::named(platform).ok_or(CL_INVALID_PLATFORM)?.table.clCreateContext,
            platform,
        ));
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
        let Some((target, named)) = target_among(properties) else {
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
            None if named => from_type(properties, errcode_ret),
            None => on_default_platform(target, properties, errcode_ret, from_type),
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
    target: Target,
    list: *const cl_context_properties,
    errcode_ret: *mut cl_int,
    create: impl Fn(*const cl_context_properties, *mut cl_int) -> cl_context,
) -> cl_context {
    let driver = target.listed.map(|shown| &shown.platform.driver);
    let platforms = Listing::current().members.in_order();
    let alone = platforms.iter().filter(|platform| Some(&platform.driver) == driver).count() == 1;

    let mut status = CL_SUCCESS;
    let mut context = if alone { create(list, &mut status) } else { ptr::null_mut() };
    if !alone || context.is_null() && status == CL_INVALID_PLATFORM {
        let platform = [CL_CONTEXT_PLATFORM, target.handle.expose_provenance().cast_signed()];
        // SAFETY: the caller's promise.
        let named: Vec<_> =
            unsafe { properties(list) }.chain([platform]).flatten().chain([0]).collect();
        context = create(named.as_ptr(), &mut status);
    }
    // SAFETY: the caller's promise.
    if let Some(errcode) = unsafe { errcode_ret.as_mut() } {
        *errcode = status;
    }
    context
}

pub(super) unsafe extern "system" fn get_gl_context_info(
    properties: *const cl_context_properties,
    query: cl_gl_context_info,
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
) -> cl_int {
    // SAFETY: the OpenCL contract.
    unsafe {
        let Some((target, _)) = target_among(properties) else { return CL_INVALID_PLATFORM };
        (target.table.clGetGLContextInfoKHR)(properties, query, size, value, size_ret)
    }
}

/// The platform that the properties name or else the default one, and whether it was named.
///
/// # Safety
/// `properties` is NULL or ends with a zero name.
unsafe fn target_among(properties: *const cl_context_properties) -> Option<(Target, bool)> {
    // SAFETY: the caller's promise.
    match unsafe { platform_among(properties) } {
        Some(platform) => Some((Target::named(platform)?, true)),
        None => Some((Target::default()?, false)),
    }
}

/// A driver that has made a context is in use, and earns the fast path.
///
/// # Safety
/// `object` is the live platform or device that `context` was asked of.
unsafe fn in_use(object: *mut c_void, context: cl_context) -> cl_context {
    if !context.is_null() {
        // SAFETY: the caller's promise.
        unsafe { open_lane(object) };
    }
    context
}
