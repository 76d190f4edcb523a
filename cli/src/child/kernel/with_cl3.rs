//! The calls of `cl3`, made sure to reach our loader.

#[allow(deprecated, reason = "OpenCL 1.2 drivers have no other way to make a queue")]
pub(super) use cl3::command_queue::{
    create_command_queue, enqueue_nd_range_kernel, enqueue_read_buffer,
};
pub(super) use cl3::context::create_context;
pub(super) use cl3::device::{get_device_data, get_device_ids};
pub(super) use cl3::kernel::{create_kernel, set_kernel_arg};
pub(super) use cl3::memory::create_buffer;
pub(super) use cl3::platform::get_platform_ids;
pub(super) use cl3::program::{build_program, create_program_with_source, get_program_build_data};
use clmux_discovery::library::Library;

/// `cl3` opens a loader itself, and silently takes the machine's if it cannot have the one that
/// `OPENCL_DYLIB_PATH` names.
pub(super) fn go_through(loader: &'static Library) -> Result<(), String> {
    let opened = cl3::load_library().as_ref().map_err(|error| error.to_string())?;
    // SAFETY: the handle is only compared.
    let handle = unsafe { opened.into_raw() };
    if handle.addr() != loader.identity() {
        return Err("the kernel was not run, since the doctor got another loader than clmux".into());
    }
    Ok(())
}
