//! A small kernel, run as any program would run it: through the exports of the built library.
//!
//! Nothing is released, since the process ends with the job.

#[cfg_attr(not(all(windows, target_arch = "x86")), path = "with_cl3.rs")]
#[cfg_attr(all(windows, target_arch = "x86"), path = "win32.rs")]
mod cl;

use std::path::Path;
use std::ptr::{null, null_mut};

use clmux_discovery::library;
use clmux_dispatch::status_name;
use clmux_dispatch::types::*;

const SOURCE: &str =
    "kernel void square(global uint *n) { size_t i = get_global_id(0); n[i] = n[i] * n[i] + 1; }";
const COUNT: usize = 64;

/// Runs it on the one device that the settings leave.
pub(super) fn on_only_device(loader: &Path) -> Result<(), String> {
    match devices_of(loader)?[..] {
        [device] => run(device),
        _ => Err("the device was not found a second time".into()),
    }
}

/// Runs it on each device that has one of these names.
pub(super) fn on_each(loader: &Path, names: &[String]) -> Result<(), String> {
    for device in devices_of(loader)? {
        let name = text(cl::get_device_data(device, CL_DEVICE_NAME));
        if names.contains(&name) {
            run(device).map_err(|reason| format!("{name}: {reason}"))?;
        }
    }
    Ok(())
}

fn devices_of(loader: &Path) -> Result<Vec<cl_device_id>, String> {
    // SAFETY: it is our own library.
    let ours = unsafe { library::open(loader) };
    let ours = ours.map_err(|reason| format!("{}: {reason}", loader.display()))?;
    cl::go_through(Box::leak(Box::new(ours)))?;
    let platforms = cl::get_platform_ids().unwrap_or_default().into_iter();
    let of_platform = |it| cl::get_device_ids(it, CL_DEVICE_TYPE_ALL).unwrap_or_default();
    Ok(platforms.flat_map(of_platform).collect())
}

fn run(device: cl_device_id) -> Result<(), String> {
    let context = cl::create_context(&[device], null(), None, null_mut())
        .map_err(failed("clCreateContext"))?;
    let kernel = build(context, device)?;

    let mut numbers: Vec<u32> = (0..).take(COUNT).collect();
    let (size, host) = (size_of_val(&*numbers), numbers.as_mut_ptr().cast());
    // SAFETY: each object was made with success. `host` has `size` bytes, and the read blocks
    // until they are written.
    unsafe {
        #[allow(deprecated, reason = "OpenCL 1.2 drivers have no other way to make a queue")]
        let queue =
            cl::create_command_queue(context, device, 0).map_err(failed("clCreateCommandQueue"))?;
        let buffer = cl::create_buffer(context, CL_MEM_COPY_HOST_PTR, size, host)
            .map_err(failed("clCreateBuffer"))?;
        cl::set_kernel_arg(kernel, 0, size_of_val(&buffer), (&raw const buffer).cast())
            .map_err(failed("clSetKernelArg"))?;
        cl::enqueue_nd_range_kernel(queue, kernel, 1, null(), &COUNT, null(), 0, null())
            .map_err(failed("clEnqueueNDRangeKernel"))?;
        cl::enqueue_read_buffer(queue, buffer, CL_TRUE, 0, size, host, 0, null())
            .map_err(failed("clEnqueueReadBuffer"))?;
    }
    match numbers.into_iter().zip((0..).map(|n| n * n + 1)).find(|(got, right)| got != right) {
        Some((got, right)) => Err(format!("it gave a wrong result, {got} for {right}")),
        None => Ok(()),
    }
}

fn build(context: cl_context, device: cl_device_id) -> Result<cl_kernel, String> {
    let program = cl::create_program_with_source(context, &[SOURCE])
        .map_err(failed("clCreateProgramWithSource"))?;
    if let Err(status) = cl::build_program(program, &[device], c"", None, null_mut()) {
        let log = text(cl::get_program_build_data(program, device, CL_PROGRAM_BUILD_LOG));
        let line = log.lines().find(|line| line.contains("error")).or(log.lines().next());
        let detail = line.map(|line| format!(": {line}")).unwrap_or_default();
        return Err(failed("clBuildProgram")(status) + &detail);
    }
    cl::create_kernel(program, c"square").map_err(failed("clCreateKernel"))
}

fn failed(function: &str) -> impl Fn(cl_int) -> String {
    move |status| {
        format!("{function} gave {} ({status})", status_name(status).unwrap_or("UNKNOWN_ERROR"))
    }
}

/// Some drivers give more bytes than the string has.
fn text(answer: Result<Vec<u8>, cl_int>) -> String {
    let bytes = answer.unwrap_or_default();
    let string = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(string).trim().to_owned()
}
