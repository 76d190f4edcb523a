//! The same calls as in `with_cl3.rs`, for 32-bit Windows. There OpenCL's functions are `stdcall`,
//! and `cl3` would crash on them.
//!
//! Each has the contract of its namesake in `cl3`: handles are live, and pointers are valid.

#![allow(clippy::too_many_arguments, reason = "they are cl3's")]

use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::OnceLock;

use clmux_discovery::library::Library;
use clmux_discovery::platform::sized_text;
use clmux_dispatch::types::*;
use clmux_dispatch::{STUBS, Table};

use crate::child::exports::exports_of;

type Result<T, E = cl_int> = std::result::Result<T, E>;

static EXPORTS: OnceLock<Table> = OnceLock::new();

pub(super) fn go_through(loader: &'static Library) -> Result<(), String> {
    EXPORTS.get_or_init(|| exports_of(loader));
    Ok(())
}

fn cl() -> &'static Table {
    EXPORTS.get().unwrap_or(&STUBS)
}

pub(super) fn get_platform_ids() -> Result<Vec<cl_platform_id>> {
    // SAFETY: `handles` gives room for that many.
    handles(|room, list, count| unsafe { (cl().clGetPlatformIDs)(room, list, count) })
}

pub(super) fn get_device_ids(
    platform: cl_platform_id,
    kind: cl_device_type,
) -> Result<Vec<cl_device_id>> {
    // SAFETY: the platform is live, and `handles` gives room for that many.
    handles(|room, list, count| unsafe { (cl().clGetDeviceIDs)(platform, kind, room, list, count) })
}

pub(super) fn get_device_data(device: cl_device_id, query: cl_device_info) -> Result<Vec<u8>> {
    // SAFETY: the device is live, and `text` gives room for `size` bytes.
    text(|size, value, size_ret| unsafe {
        (cl().clGetDeviceInfo)(device, query, size, value, size_ret)
    })
}

pub(super) fn create_context(
    devices: &[cl_device_id],
    properties: *const cl_context_properties,
    _callback: Option<fn()>,
    data: *mut c_void,
) -> Result<cl_context> {
    // SAFETY: there are that many live devices.
    made(|status| unsafe {
        (cl().clCreateContext)(properties, devices.len() as _, devices.as_ptr(), None, data, status)
    })
}

pub(super) fn create_program_with_source(
    context: cl_context,
    [source]: &[&str; 1],
) -> Result<cl_program> {
    let (mut text, length) = (source.as_ptr().cast(), source.len());
    // SAFETY: the context is live, and there is one source of that length.
    made(|status| unsafe {
        (cl().clCreateProgramWithSource)(context, 1, &mut text, &length, status)
    })
}

pub(super) fn build_program(
    program: cl_program,
    devices: &[cl_device_id],
    options: &CStr,
    _callback: Option<fn()>,
    data: *mut c_void,
) -> Result<()> {
    let (count, devices) = (devices.len() as _, devices.as_ptr());
    // SAFETY: the program is live, and so are that many devices.
    checked(unsafe { (cl().clBuildProgram)(program, count, devices, options.as_ptr(), None, data) })
}

pub(super) fn get_program_build_data(
    program: cl_program,
    device: cl_device_id,
    query: cl_program_build_info,
) -> Result<Vec<u8>> {
    // SAFETY: both objects are live, and `text` gives room for `size` bytes.
    text(|size, value, size_ret| unsafe {
        (cl().clGetProgramBuildInfo)(program, device, query, size, value, size_ret)
    })
}

pub(super) fn create_kernel(program: cl_program, name: &CStr) -> Result<cl_kernel> {
    // SAFETY: the program is live, and the name is a C string.
    made(|status| unsafe { (cl().clCreateKernel)(program, name.as_ptr(), status) })
}

pub(super) unsafe fn create_command_queue(
    context: cl_context,
    device: cl_device_id,
    properties: cl_command_queue_properties,
) -> Result<cl_command_queue> {
    // SAFETY: the caller's contract.
    made(|status| unsafe { (cl().clCreateCommandQueue)(context, device, properties, status) })
}

pub(super) unsafe fn create_buffer(
    context: cl_context,
    flags: cl_mem_flags,
    size: usize,
    host: *mut c_void,
) -> Result<cl_mem> {
    // SAFETY: the caller's contract.
    made(|status| unsafe { (cl().clCreateBuffer)(context, flags, size, host, status) })
}

pub(super) unsafe fn set_kernel_arg(
    kernel: cl_kernel,
    index: cl_uint,
    size: usize,
    value: *const c_void,
) -> Result<()> {
    // SAFETY: the caller's contract.
    checked(unsafe { (cl().clSetKernelArg)(kernel, index, size, value) })
}

pub(super) unsafe fn enqueue_nd_range_kernel(
    queue: cl_command_queue,
    kernel: cl_kernel,
    rank: cl_uint,
    offset: *const usize,
    global: *const usize,
    local: *const usize,
    count: cl_uint,
    waits: *const cl_event,
) -> Result<()> {
    let enqueue = cl().clEnqueueNDRangeKernel;
    // SAFETY: the caller's contract.
    checked(unsafe {
        enqueue(queue, kernel, rank, offset, global, local, count, waits, null_mut())
    })
}

pub(super) unsafe fn enqueue_read_buffer(
    queue: cl_command_queue,
    buffer: cl_mem,
    blocks: cl_bool,
    offset: usize,
    size: usize,
    host: *mut c_void,
    count: cl_uint,
    waits: *const cl_event,
) -> Result<()> {
    let enqueue = cl().clEnqueueReadBuffer;
    // SAFETY: the caller's contract.
    checked(unsafe { enqueue(queue, buffer, blocks, offset, size, host, count, waits, null_mut()) })
}

fn checked(status: cl_int) -> Result<()> {
    if status == CL_SUCCESS { Ok(()) } else { Err(status) }
}

/// Calls `create` with a place for the status, in the manner of `clCreate…`.
fn made<T>(create: impl FnOnce(*mut cl_int) -> T) -> Result<T> {
    let mut status = CL_INVALID_VALUE;
    let object = create(&mut status);
    checked(status)?;
    Ok(object)
}

/// Asks `get` for the count and then for the list, in the manner of `clGet…IDs`.
fn handles(
    get: impl Fn(cl_uint, *mut *mut c_void, *mut cl_uint) -> cl_int,
) -> Result<Vec<*mut c_void>> {
    let mut count = 0;
    checked(get(0, null_mut(), &mut count))?;
    let mut list = vec![null_mut(); count as usize];
    checked(get(count, list.as_mut_ptr(), null_mut()))?;
    Ok(list)
}

fn text(get: impl Fn(usize, *mut c_void, *mut usize) -> cl_int) -> Result<Vec<u8>> {
    sized_text(get).map(String::into_bytes).ok_or(CL_INVALID_VALUE)
}
