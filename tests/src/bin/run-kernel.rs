//! An ordinary `cl3` client: it names its loader, then runs a kernel on every device and checks
//! the result. All contexts are made first, so that the drivers are in use at the same time.

use std::error::Error;
use std::ffi::{CStr, c_char};
use std::ptr::{null, null_mut};

use cl3::types::{CL_TRUE, cl_context, cl_device_id, cl_int};
use cl3::{command_queue, context, device, kernel, memory, platform, program};
use libloading::Library;

const SOURCE: &str =
    "kernel void square(global uint *n) { n[get_global_id(0)] *= n[get_global_id(0)]; }";
const COUNT: usize = 256;

fn main() -> Result<(), Box<dyn Error>> {
    let failed = |code: cl_int| format!("OpenCL error {code}");
    let platforms = platform::get_platform_ids().map_err(failed)?;
    println!("loader: {}", loader_name().ok_or("the loader has no cl_loader_info")?);

    let mut contexts = Vec::new();
    for platform in platforms {
        let name = platform::get_platform_info(platform, platform::CL_PLATFORM_NAME)
            .map(String::from)
            .map_err(failed)?;
        for device in
            device::get_device_ids(platform, device::CL_DEVICE_TYPE_ALL).map_err(failed)?
        {
            let context =
                context::create_context(&[device], null(), None, null_mut()).map_err(failed)?;
            contexts.push((name.clone(), device, context));
        }
    }
    if contexts.is_empty() {
        return Err("there is no OpenCL device".into());
    }
    for (name, device, context) in contexts {
        let squares = square_on(context, device).map_err(failed)?;
        if !squares.iter().zip(0..).all(|(&square, number)| square == number * number) {
            return Err(format!("{name}: wrong results: {squares:?}").into());
        }
        println!("{name}: {COUNT} squares are right");
    }
    Ok(())
}

fn loader_name() -> Option<String> {
    type GetInfo = unsafe extern "system" fn(u32, usize, *mut u8, *mut usize) -> cl_int;
    const CL_ICDL_NAME: u32 = 3;
    type GetAddress = unsafe extern "system" fn(*const c_char) -> Option<GetInfo>;
    let mut name = [0; 64];
    // SAFETY: `cl3` has loaded this library already, the functions have these types, and there is
    // room for the answer.
    unsafe {
        let loader =
            Library::new(if cfg!(windows) { "OpenCL.dll" } else { "libOpenCL.so.1" }).ok()?;
        let get_address = loader.get::<GetAddress>("clGetExtensionFunctionAddress").ok()?;
        let get_info = get_address(c"clGetICDLoaderInfoOCLICD".as_ptr())?;
        get_info(CL_ICDL_NAME, name.len(), name.as_mut_ptr(), null_mut());
    }
    Some(CStr::from_bytes_until_nul(&name).ok()?.to_string_lossy().into_owned())
}

fn square_on(context: cl_context, device: cl_device_id) -> Result<Vec<u32>, cl_int> {
    let program = program::create_program_with_source(context, &[SOURCE])?;
    program::build_program(program, &[device], c"", None, null_mut())?;
    let kernel = kernel::create_kernel(program, c"square")?;
    let mut numbers: Vec<u32> = (0..).take(COUNT).collect();
    let (size, host) = (size_of_val(&*numbers), numbers.as_mut_ptr().cast());
    // SAFETY: `host` has `size` bytes, and the read blocks until they are written.
    unsafe {
        #[allow(deprecated, reason = "OpenCL 1.2 drivers have no other")]
        let queue = command_queue::create_command_queue(context, device, 0)?;
        let buffer = memory::create_buffer(context, memory::CL_MEM_COPY_HOST_PTR, size, host)?;
        kernel::set_kernel_arg(kernel, 0, size_of_val(&buffer), (&raw const buffer).cast())?;
        command_queue::enqueue_nd_range_kernel(
            queue,
            kernel,
            1,
            null(),
            &COUNT,
            null(),
            0,
            null(),
        )?;
        command_queue::enqueue_read_buffer(queue, buffer, CL_TRUE, 0, size, host, 0, null())?;
    }
    Ok(numbers)
}
