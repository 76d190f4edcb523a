//! Answering with a list of handles.

use clmux_discovery::Handle;
use clmux_dispatch::types::*;

/// Where a list is wanted: how many handles there is room for, that room, and where the count goes.
pub(super) type ListAnswer = (cl_uint, *mut *mut c_void, *mut cl_uint);

/// Answers in the manner of `clGetPlatformIDs`, with the error `if_none` for an empty list.
///
/// # Safety
/// `list` is NULL or has room for `room` handles; `count` is NULL or writable.
pub(super) unsafe fn answer_list(
    handles: impl ExactSizeIterator<Item = Handle>,
    if_none: cl_int,
    (room, list, count): ListAnswer,
) -> cl_int {
    if list.is_null() && count.is_null() || !list.is_null() && room == 0 {
        return CL_INVALID_VALUE;
    }
    let length = handles.len();
    // SAFETY: `count` is NULL or writable.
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
