//! The calls that the loader answers or redirects itself: the table beneath the layers.
//!
//! Every function here relies on its caller for the OpenCL contract of the function that it
//! stands for. None starts discovery; the exports see to that.

mod as_driver;
mod contexts;
mod devices;
mod extensions;
mod platforms;
mod target;

use std::ffi::{CStr, c_char};

use clmux_dispatch::Table;
use clmux_dispatch::types::*;
pub(crate) use extensions::needs_discovery;
pub(crate) use target::Target;

use crate::Handle;
use crate::generated::platform_calls::WITH_DEFAULT_PLATFORM;

pub(crate) static BASE: Table = Table {
    clGetPlatformIDs: platforms::get_platform_ids,
    clUnloadCompiler: platforms::unload_compiler,
    clUnloadPlatformCompiler: platforms::unload_platform_compiler,
    clGetDeviceIDs: devices::get_device_ids,
    clCreateContext: contexts::create_context,
    clCreateContextFromType: contexts::create_context_from_type,
    clGetGLContextInfoKHR: contexts::get_gl_context_info,
    clGetExtensionFunctionAddress: extensions::get_address,
    clGetExtensionFunctionAddressForPlatform: extensions::get_address_for_platform,
    ..WITH_DEFAULT_PLATFORM
};

/// # Safety
/// `text` is NULL or a C string that outlives the result.
pub(crate) unsafe fn c_string<'a>(text: *const c_char) -> Option<&'a CStr> {
    // SAFETY: the caller's promise.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })
}

/// Answers in the manner of `clGetPlatformIDs`, with the error `if_none` for an empty list.
///
/// # Safety
/// `list` is NULL or has room for `room` handles; `count` is NULL or writable.
unsafe fn answer_list(
    handles: impl ExactSizeIterator<Item = Handle>,
    if_none: cl_int,
    (room, list, count): (cl_uint, *mut *mut c_void, *mut cl_uint),
) -> cl_int {
    if list.is_null() && count.is_null() || !list.is_null() && room == 0 {
        return CL_INVALID_VALUE;
    }
    let length = handles.len();
    // SAFETY: the caller's promise.
    if let Some(count) = unsafe { count.as_mut() } {
        *count = length as cl_uint;
    }
    for (index, handle) in handles.take(if list.is_null() { 0 } else { room as usize }).enumerate()
    {
        // SAFETY: `index` is less than `room`.
        unsafe { list.add(index).write(handle.as_ptr()) };
    }
    if length == 0 { if_none } else { CL_SUCCESS }
}
