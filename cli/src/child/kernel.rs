//! A small kernel, run as any program would run it: through the exports of the built library.
//!
//! Nothing is released, since the process ends with the job.

use std::path::Path;
use std::ptr::{null, null_mut};

use clmux_discovery::library::{self, Library};
use clmux_discovery::platform::sized_text;
use clmux_dispatch::types::*;
use clmux_dispatch::{STUBS, Slot, Table, status_name};

const SOURCE: &str =
    "kernel void square(global uint *n) { size_t i = get_global_id(0); n[i] = n[i] * n[i] + 1; }";
const COUNT: usize = 64;

/// Runs it on the one device that the settings leave.
pub(super) fn on_only_device(loader: &Path) -> Result<(), String> {
    let cl = &open(loader)?;
    match devices(cl)[..] {
        [device] => run(cl, device),
        _ => Err("the device was not found a second time".into()),
    }
}

/// Runs it on each device that has one of these names.
pub(super) fn on_each(loader: &Path, names: &[String]) -> Result<(), String> {
    let cl = &open(loader)?;
    for device in devices(cl) {
        // SAFETY: the loader listed the device, and `text` gives room for `size` bytes.
        let name = text(|size, value, size_ret| unsafe {
            (cl.clGetDeviceInfo)(device, CL_DEVICE_NAME, size, value, size_ret)
        });
        if names.contains(&name) {
            run(cl, device).map_err(|reason| format!("{name}: {reason}"))?;
        }
    }
    Ok(())
}

/// A loader's exports, with a stub for each that it lacks.
pub(super) fn exports_of(loader: &'static Library) -> Table {
    let mut exports = [None; _];
    Slot::all().for_each(|slot| exports[slot as usize] = loader.symbol(slot.name()));
    // SAFETY: each export has the type of the slot of its name.
    unsafe { STUBS.overlaid(&exports) }
}

fn open(loader: &Path) -> Result<Table, String> {
    // SAFETY: it is our own library.
    let ours = unsafe { library::open(loader) };
    let ours = ours.map_err(|reason| format!("{}: {reason}", loader.display()))?;
    Ok(exports_of(Box::leak(Box::new(ours))))
}

fn devices(cl: &Table) -> Vec<cl_device_id> {
    // SAFETY: `handles` gives room for that many.
    let platforms =
        handles(|room, list, count| unsafe { (cl.clGetPlatformIDs)(room, list, count) });
    let devices = platforms.into_iter().flat_map(|platform| {
        // SAFETY: as above, and the loader listed the platform.
        handles(|room, list, count| unsafe {
            (cl.clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, room, list, count)
        })
    });
    devices.collect()
}

fn run(cl: &Table, device: cl_device_id) -> Result<(), String> {
    // SAFETY: the list has one device, which the loader listed.
    let context = made("clCreateContext", |status| unsafe {
        (cl.clCreateContext)(null(), 1, &device, None, null_mut(), status)
    })?;
    let kernel = build(cl, context, device)?;

    let mut numbers: Vec<u32> = (0..).take(COUNT).collect();
    let (size, host) = (size_of_val(&*numbers), numbers.as_mut_ptr().cast());
    let (waits, event) = (null(), null_mut());
    // SAFETY: each object was made with success. `host` has `size` bytes, and the read blocks
    // until they are written.
    unsafe {
        // OpenCL 1.2 drivers have no other way to make a queue.
        let queue = made("clCreateCommandQueue", |status| {
            (cl.clCreateCommandQueue)(context, device, 0, status)
        })?;
        let buffer = made("clCreateBuffer", |status| {
            (cl.clCreateBuffer)(context, CL_MEM_COPY_HOST_PTR, size, host, status)
        })?;
        let status =
            (cl.clSetKernelArg)(kernel, 0, size_of_val(&buffer), (&raw const buffer).cast());
        checked("clSetKernelArg", status)?;
        let status =
            (cl.clEnqueueNDRangeKernel)(queue, kernel, 1, null(), &COUNT, null(), 0, waits, event);
        checked("clEnqueueNDRangeKernel", status)?;
        let status =
            (cl.clEnqueueReadBuffer)(queue, buffer, CL_TRUE, 0, size, host, 0, waits, event);
        checked("clEnqueueReadBuffer", status)?;
    }
    match numbers.into_iter().zip((0..).map(|n| n * n + 1)).find(|(got, right)| got != right) {
        Some((got, right)) => Err(format!("it gave a wrong result, {got} for {right}")),
        None => Ok(()),
    }
}

fn build(cl: &Table, context: cl_context, device: cl_device_id) -> Result<cl_kernel, String> {
    // SAFETY: the context is live, and there is one source of that length.
    let program = made("clCreateProgramWithSource", |status| unsafe {
        (cl.clCreateProgramWithSource)(
            context,
            1,
            &mut SOURCE.as_ptr().cast(),
            &SOURCE.len(),
            status,
        )
    })?;
    // SAFETY: the program is live, and the device is its context's.
    let status =
        unsafe { (cl.clBuildProgram)(program, 1, &device, c"".as_ptr(), None, null_mut()) };
    checked("clBuildProgram", status).map_err(|failure| {
        // SAFETY: as above, and `text` gives room for `size` bytes.
        let log = text(|size, value, size_ret| unsafe {
            (cl.clGetProgramBuildInfo)(program, device, CL_PROGRAM_BUILD_LOG, size, value, size_ret)
        });
        let line = log.lines().find(|line| line.contains("error")).or(log.lines().next());
        failure + &line.map(|line| format!(": {line}")).unwrap_or_default()
    })?;
    // SAFETY: the program is live, and the name is a C string.
    made("clCreateKernel", |status| unsafe {
        (cl.clCreateKernel)(program, c"square".as_ptr(), status)
    })
}

fn checked(function: &str, status: cl_int) -> Result<(), String> {
    let name = status_name(status).unwrap_or("UNKNOWN_ERROR");
    if status == CL_SUCCESS { Ok(()) } else { Err(format!("{function} gave {name} ({status})")) }
}

/// Calls `create` with a place for the status, in the manner of `clCreate…`.
fn made<T>(function: &str, create: impl FnOnce(*mut cl_int) -> T) -> Result<T, String> {
    let mut status = CL_INVALID_VALUE;
    let object = create(&mut status);
    checked(function, status).map(|()| object)
}

/// Asks `get` for the count and then for the list, in the manner of `clGet…IDs`.
fn handles(get: impl Fn(cl_uint, *mut *mut c_void, *mut cl_uint) -> cl_int) -> Vec<*mut c_void> {
    let mut count = 0;
    if get(0, null_mut(), &mut count) != CL_SUCCESS || count == 0 {
        return Vec::new();
    }
    let mut list = vec![null_mut(); count as usize];
    if get(count, list.as_mut_ptr(), null_mut()) == CL_SUCCESS { list } else { Vec::new() }
}

fn text(get: impl Fn(usize, *mut c_void, *mut usize) -> cl_int) -> String {
    sized_text(get).unwrap_or_default().trim().to_owned()
}
