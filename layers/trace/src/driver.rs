//! The tracer's own questions to the driver. The program sees none of them in the trace.

use std::ops::Range;
use std::ptr::null_mut;

use clmux_dispatch::Table;
use clmux_dispatch::types::*;

use crate::call::{Word, handle};
use crate::memory::Plain;

/// The table beneath the layer. Each unsafe method needs its objects to be alive.
#[derive(Clone, Copy)]
pub(crate) struct Driver(pub(crate) &'static Table);

/// The last three parameters of a `clGet…Info`.
trait Query: Fn(usize, *mut c_void, *mut usize) -> cl_int {}
impl<F: Fn(usize, *mut c_void, *mut usize) -> cl_int> Query for F {}

type GetInfo =
    unsafe extern "system" fn(*mut c_void, cl_uint, usize, *mut c_void, *mut usize) -> cl_int;

/// When a command was enqueued and when it ran, in nanoseconds of the device's clock.
pub(crate) struct Profile {
    pub(crate) queued: u64,
    pub(crate) run: Range<u64>,
}

impl Driver {
    pub(crate) unsafe fn kernel_name(self, kernel: cl_kernel) -> Option<String> {
        // SAFETY: the caller's promise.
        text(unsafe { about(self.0.clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME) })
    }

    pub(crate) unsafe fn device_name(self, device: cl_device_id) -> String {
        // SAFETY: the caller's promise.
        text(unsafe { about(self.0.clGetDeviceInfo, device, CL_DEVICE_NAME) }).unwrap_or_default()
    }

    pub(crate) unsafe fn mem_size(self, mem: cl_mem) -> Option<u64> {
        // SAFETY: the caller's promise.
        one(unsafe { about(self.0.clGetMemObjectInfo, mem, CL_MEM_SIZE) }).map(usize::word)
    }

    pub(crate) unsafe fn queue_of(self, event: cl_event) -> Option<u64> {
        // SAFETY: the caller's promise.
        one(unsafe { about(self.0.clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE) }).map(usize::word)
    }

    pub(crate) unsafe fn execution_status(self, event: cl_event) -> Option<cl_int> {
        // SAFETY: the caller's promise.
        one(unsafe { about(self.0.clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS) })
    }

    pub(crate) unsafe fn profile(self, event: cl_event) -> Option<Profile> {
        // SAFETY: the caller's promise.
        let time = |name| one(unsafe { about(self.0.clGetEventProfilingInfo, event, name) });
        let run = time(CL_PROFILING_COMMAND_START)?..time(CL_PROFILING_COMMAND_END)?;
        Some(Profile { queued: time(CL_PROFILING_COMMAND_QUEUED)?, run })
    }

    /// Tries a marker on `queue`, which must be idle.
    pub(crate) unsafe fn gives_profiles_on(self, queue: cl_command_queue) -> bool {
        let mut marker = null_mut();
        // SAFETY: the caller's promise; the marker's event is ours until it is released.
        unsafe {
            if (self.0.clEnqueueMarker)(queue, &raw mut marker) != CL_SUCCESS || marker.is_null() {
                return false;
            }
            (self.0.clFinish)(queue);
            let is_given = self.profile(marker).is_some();
            (self.0.clReleaseEvent)(marker);
            is_given
        }
    }

    /// Each log that says anything, after the name of its device.
    pub(crate) unsafe fn build_logs(self, program: cl_program) -> Vec<(String, String)> {
        // SAFETY: the caller's promise.
        let devices = many(unsafe { about(self.0.clGetProgramInfo, program, CL_PROGRAM_DEVICES) });
        let log_of = |device: usize| {
            let device = handle(device.word());
            // SAFETY: a program keeps its devices alive, and `text` gives room for `size` bytes.
            unsafe {
                let log = text(|size, value, size_ret| {
                    (self.0.clGetProgramBuildInfo)(
                        program,
                        device,
                        CL_PROGRAM_BUILD_LOG,
                        size,
                        value,
                        size_ret,
                    )
                })?;
                (!log.trim().is_empty()).then(|| (self.device_name(device), log))
            }
        };
        devices.into_iter().flatten().filter_map(log_of).collect()
    }
}

/// # Safety
/// `object` is alive and of the type that `get` takes. The query is for `one`, `many` or `text`.
unsafe fn about(get: GetInfo, object: *mut c_void, name: cl_uint) -> impl Query {
    // SAFETY: the caller's promise; those three give room for `size` bytes.
    move |size, value, size_ret| unsafe { get(object, name, size, value, size_ret) }
}

fn one<T: Plain>(query: impl Query) -> Option<T> {
    let mut value = T::default();
    (query(size_of::<T>(), (&raw mut value).cast(), null_mut()) == CL_SUCCESS).then_some(value)
}

fn many<T: Plain>(query: impl Query) -> Option<Vec<T>> {
    let mut size = 0;
    (query(0, null_mut(), &raw mut size) == CL_SUCCESS && size > 0).then_some(())?;
    let mut values = vec![T::default(); size.div_ceil(size_of::<T>())];
    (query(size, values.as_mut_ptr().cast(), null_mut()) == CL_SUCCESS).then_some(values)
}

fn text(query: impl Query) -> Option<String> {
    let bytes = many::<u8>(query)?;
    Some(String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next()?).into_owned())
}
