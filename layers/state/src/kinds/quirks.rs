//! The habits of drivers. No other file of a layer knows a driver by its name.

use clmux_kit::cl::*;
use clmux_kit::{Device, Driver, Platform};

/// The default is a driver that is not known, as is any behind a library such as ANGLE, which gives
/// the platform a name of its own.
#[derive(Clone, Copy, Default)]
pub struct Quirks {
    /// It keeps a core busy while a program waits.
    pub spins: bool,
    /// Against the specification, it answers profiling queries on any queue. To find that out by
    /// trying would take a command, which the program could see in its context's count.
    pub always_profiles: bool,
    /// Under `-cl-kernel-arg-info` it fails on a kernel that has no arguments.
    pub cannot_describe_empty_kernels: bool,
    /// A small read into mapped memory is several times as fast.
    pub prefers_pinned_memory: bool,
    pub sub_buffers: SubBuffers,
    /// Releasing a sub-buffer copies it through the host, unless its buffer has been used since.
    pub copies_released_sub_buffers: bool,
    /// It calls a released buffer's destructors while commands still hold its memory.
    pub destroys_early: bool,
    /// The device works directly in the host's memory.
    pub is_host: bool,
    /// It may be PoCL, whose compiler can get a loop around a barrier wrong if its test is long.
    pub needs_plain_loops: bool,
    /// Its compiler inlines every function, and takes minutes for a long kernel.
    pub inlines_slowly: bool,
    /// It runs a group's work-items in order, and drops any that wait at a barrier when the last ends.
    pub ends_with_last_item: bool,
}

/// How far a sub-buffer can stand in for a buffer.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum SubBuffers {
    /// In every call.
    Sound,
    /// Not under an image, and in a copy to or from one only with the origin 0.
    LoseOrigin,
    /// PoCL, for one, mishandles them in images, in copies with images and in native kernels.
    #[default]
    Unknown,
}

const INTEL_CPU: &str = "Intel(R) OpenCL";

impl Quirks {
    /// Those that hold for all of its devices.
    pub fn of_platform(driver: Driver, platform: Platform) -> Self {
        Self::by_name(&driver.info_text(platform, CL_PLATFORM_NAME).unwrap_or_default())
    }

    pub(crate) fn of_device(driver: Driver, device: Device) -> Self {
        let has = |name, bit| driver.info::<u64>(device, name).is_ok_and(|bits| bits & bit != 0);
        let is_unified = driver.info::<u32>(device, CL_DEVICE_HOST_UNIFIED_MEMORY) != Ok(CL_FALSE);
        // `CLMUX_DEVICE_TYPE` may have changed the type, but only a CPU runs native kernels.
        let runs_native = has(CL_DEVICE_EXECUTION_CAPABILITIES, CL_EXEC_NATIVE_KERNEL);
        let is_host = is_unified && (runs_native || has(CL_DEVICE_TYPE, CL_DEVICE_TYPE_CPU));
        let name = driver
            .info::<Platform>(device, CL_DEVICE_PLATFORM)
            .and_then(|platform| driver.info_text(platform, CL_PLATFORM_NAME))
            .unwrap_or_default();
        let mut quirks = Self { is_host, ..Self::by_name(&name) };
        quirks.needs_plain_loops = is_host && name != INTEL_CPU && name != "rusticl";
        // Older drivers for Intel's GPUs have that name too.
        if name == INTEL_CPU && is_host {
            quirks.sub_buffers = SubBuffers::Sound;
            quirks.ends_with_last_item = true;
        }
        quirks
    }

    fn by_name(platform: &str) -> Self {
        match platform {
            "NVIDIA CUDA" => Self {
                spins: true,
                cannot_describe_empty_kernels: true,
                prefers_pinned_memory: true,
                copies_released_sub_buffers: true,
                sub_buffers: SubBuffers::Sound,
                ..Self::default()
            },
            "rusticl" => Self {
                always_profiles: true,
                destroys_early: true,
                inlines_slowly: true,
                sub_buffers: SubBuffers::LoseOrigin,
                ..Self::default()
            },
            _ => Self::default(),
        }
    }
}
