//! A small kernel, run as any program would run it: through `cl3`, on the built library.
//!
//! Nothing is released, since the process ends with the job.

use std::path::Path;
use std::ptr::{null, null_mut};

use cl3::error_codes::error_text;
use cl3::types::{CL_TRUE, cl_device_id, cl_int};
use cl3::{command_queue, context, device, kernel, memory, platform, program};
use clmux_discovery::library;

const SOURCE: &str =
    "kernel void square(global uint *n) { size_t i = get_global_id(0); n[i] = n[i] * n[i] + 1; }";
const COUNT: usize = 64;

/// Runs it on the one device that the settings leave.
pub(super) fn on_only_device(loader: &Path) -> Result<(), String> {
    match devices(loader)?[..] {
        [device] => run(device),
        _ => Err("the device was not found a second time".into()),
    }
}

/// Runs it on each device that has one of these names.
pub(super) fn on_each(loader: &Path, names: &[String]) -> Result<(), String> {
    for device in devices(loader)? {
        let name = device::get_device_data(device, device::CL_DEVICE_NAME).unwrap_or_default();
        if names.contains(&text_of(&name)) {
            run(device).map_err(|reason| format!("{}: {reason}", text_of(&name)))?;
        }
    }
    Ok(())
}

fn devices(loader: &Path) -> Result<Vec<cl_device_id>, String> {
    // Where `cl3` cannot load the path that it is given, it asks for the loader by name without
    // a word. Once ours is open, that name means ours.
    // SAFETY: it is our own library.
    let ours = unsafe { library::open(loader) };
    std::mem::forget(ours.map_err(|reason| format!("{}: {reason}", loader.display()))?);

    let platforms = platform::get_platform_ids().unwrap_or_default().into_iter();
    let devices = |platform| device::get_device_ids(platform, device::CL_DEVICE_TYPE_ALL);
    Ok(platforms.flat_map(devices).flatten().collect())
}

fn run(device: cl_device_id) -> Result<(), String> {
    let context = context::create_context(&[device], null(), None, null_mut())
        .map_err(failed("clCreateContext"))?;
    let program = program::create_program_with_source(context, &[SOURCE])
        .map_err(failed("clCreateProgramWithSource"))?;
    program::build_program(program, &[device], c"", None, null_mut()).map_err(|status| {
        let log = program::get_program_build_data(program, device, program::CL_PROGRAM_BUILD_LOG);
        let log = text_of(&log.unwrap_or_default());
        let line = log.lines().find(|line| line.contains("error")).or(log.lines().next());
        failed("clBuildProgram")(status) + &line.map(|line| format!(": {line}")).unwrap_or_default()
    })?;
    let kernel = kernel::create_kernel(program, c"square").map_err(failed("clCreateKernel"))?;

    let mut numbers: Vec<u32> = (0..).take(COUNT).collect();
    let (size, host) = (size_of_val(&*numbers), numbers.as_mut_ptr().cast());
    // SAFETY: `host` has `size` bytes, and the read blocks until they are written.
    unsafe {
        #[allow(deprecated, reason = "OpenCL 1.2 drivers have no other")]
        let queue = command_queue::create_command_queue(context, device, 0)
            .map_err(failed("clCreateCommandQueue"))?;
        let buffer = memory::create_buffer(context, memory::CL_MEM_COPY_HOST_PTR, size, host)
            .map_err(failed("clCreateBuffer"))?;
        kernel::set_kernel_arg(kernel, 0, size_of_val(&buffer), (&raw const buffer).cast())
            .map_err(failed("clSetKernelArg"))?;
        command_queue::enqueue_nd_range_kernel(queue, kernel, 1, null(), &COUNT, null(), 0, null())
            .map_err(failed("clEnqueueNDRangeKernel"))?;
        command_queue::enqueue_read_buffer(queue, buffer, CL_TRUE, 0, size, host, 0, null())
            .map_err(failed("clEnqueueReadBuffer"))?;
    }
    match numbers.into_iter().zip((0..).map(|n| n * n + 1)).find(|(got, right)| got != right) {
        Some((got, right)) => Err(format!("it gave a wrong result, {got} for {right}")),
        None => Ok(()),
    }
}

fn failed(function: &str) -> impl Fn(cl_int) -> String {
    move |status| format!("{function} gave {} ({status})", error_text(status))
}

fn text_of(bytes: &[u8]) -> String {
    let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(text).trim().to_owned()
}
