//! Loads a kernel library from memory, and runs its function with `clEnqueueNativeKernel`.
//!
//! `native-kernel kernels.so`, where the library is built from `native_kernels.c`.

use std::error::Error;
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::{env, fs};

use cl3::types::{CL_TRUE, cl_int, cl_mem};
use cl3::{command_queue, context, device, memory, platform};
use clmux_icd::Image;

type NativeKernel = unsafe extern "C" fn(*mut c_void);

/// The driver replaces the buffer's handle with the address of its contents.
#[repr(C)]
struct Arguments {
    numbers: cl_mem,
    count: usize,
}

fn main() -> Result<(), Box<dyn Error>> {
    // A real program would have these bytes from `include_bytes!`.
    let bytes = fs::read(env::args_os().nth(1).ok_or("name the kernel library")?)?;
    // SAFETY: the user vouches for the library.
    let image = unsafe { Image::from_bytes(&bytes) }?;
    let triple = image.function(c"triple").ok_or("the library has no `triple`")?;

    let mut numbers = [1, 2, 3, 4];
    // SAFETY: `triple` takes a pointer to `Arguments`, and the image is open until it has run.
    unsafe { run(triple.cast(), &mut numbers) }.map_err(|code| format!("OpenCL error {code}"))?;
    image.close();
    println!("{numbers:?}");
    Ok(())
}

/// # Safety
/// `kernel` takes a pointer to [`Arguments`].
unsafe fn run(kernel: NativeKernel, numbers: &mut [u32]) -> Result<(), cl_int> {
    let platform = platform::get_platform_ids()?.first().copied().unwrap_or_default();
    let device =
        *device::get_device_ids(platform, device::CL_DEVICE_TYPE_CPU)?.first().ok_or(-1)?;
    let context = context::create_context(&[device], null(), None, null_mut())?;
    let (size, host) = (size_of_val(numbers), numbers.as_mut_ptr().cast());
    // SAFETY: `host` has `size` bytes, the driver copies the arguments, and the read blocks.
    unsafe {
        let queue = command_queue::create_command_queue_with_properties(context, device, null())?;
        let buffer = memory::create_buffer(context, memory::CL_MEM_COPY_HOST_PTR, size, host)?;
        let mut arguments = Arguments { numbers: buffer, count: numbers.len() };
        let (block, length) = ((&raw mut arguments).cast(), size_of::<Arguments>());
        let place = (&raw const arguments.numbers).cast();
        command_queue::enqueue_native_kernel(
            queue,
            Some(kernel),
            block,
            length,
            1,
            &buffer,
            &place,
            0,
            null(),
        )?;
        command_queue::enqueue_read_buffer(queue, buffer, CL_TRUE, 0, size, host, 0, null())?;
    }
    Ok(())
}
