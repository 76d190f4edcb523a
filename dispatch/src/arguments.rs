//! OpenCL's conventions for lists, errors and answers.

use core::ffi::CStr;
use core::{iter, ptr};

use crate::types::*;

/// Fails a call that returns a pointer.
///
/// # Safety
/// `errcode_ret` is NULL or writable.
pub unsafe fn fail(errcode_ret: *mut cl_int, code: cl_int) -> *mut c_void {
    // SAFETY: `errcode_ret` is NULL or writable.
    if let Some(errcode) = unsafe { errcode_ret.as_mut() } {
        *errcode = code;
    }
    ptr::null_mut()
}

/// Answers a `clGet…Info` query with `bytes`.
///
/// # Safety
/// `value` is NULL or has room for `size` bytes; `size_ret` is NULL or writable.
pub unsafe fn answer(
    bytes: &[u8],
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
) -> cl_int {
    if !value.is_null() {
        if size < bytes.len() {
            return CL_INVALID_VALUE;
        }
        // SAFETY: there is room, as just checked.
        unsafe { ptr::copy(bytes.as_ptr(), value.cast(), bytes.len()) };
    }
    // SAFETY: `size_ret` is NULL or writable.
    if let Some(size_ret) = unsafe { size_ret.as_mut() } {
        *size_ret = bytes.len();
    }
    CL_SUCCESS
}

/// # Safety
/// `text` is NULL or a C string that outlives the result.
pub unsafe fn c_string<'a>(text: *const c_char) -> Option<&'a CStr> {
    // SAFETY: a `text` that is not NULL is a C string.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })
}

/// The first handle of a list, or NULL if there is none.
///
/// # Safety
/// `list` is NULL or holds `count` handles.
#[inline(always)]
pub unsafe fn first_of(count: cl_uint, list: *const *mut c_void) -> *mut c_void {
    if count == 0 || list.is_null() {
        return ptr::null_mut();
    }
    // SAFETY: the list holds at least one.
    unsafe { list.read() }
}

/// The name and value pairs of a list of context properties.
///
/// # Safety
/// `list` is NULL or ends with a zero name, and outlives the iterator.
pub unsafe fn properties(
    mut list: *const cl_context_properties,
) -> impl Iterator<Item = [cl_context_properties; 2]> {
    iter::from_fn(move || {
        // SAFETY: `list` never moves past the zero, and a value follows every other name.
        unsafe {
            let name = *list.as_ref().filter(|name| **name != 0)?;
            let value = list.add(1).read();
            list = list.add(2);
            Some([name, value])
        }
    })
}

/// The value of `CL_CONTEXT_PLATFORM`, if the list has one.
///
/// # Safety
/// As for [`properties`].
pub unsafe fn platform_among(list: *const cl_context_properties) -> Option<cl_platform_id> {
    // SAFETY: the list is NULL or ends with a zero name.
    let [_, platform] =
        unsafe { properties(list) }.find(|[name, _]| *name == CL_CONTEXT_PLATFORM)?;
    Some(ptr::with_exposed_provenance_mut(platform.cast_unsigned()))
}
