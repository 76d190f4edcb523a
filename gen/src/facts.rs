//! What `opencl-sys` does not say. A new OpenCL version adds a line to `RUNS`.

use crate::model::{Routing, Version};

/// What a run of neighbouring slots has in common.
#[derive(Clone, Copy)]
pub(crate) enum Run {
    /// Core functions of this version, exported at it.
    Core(Version),
    /// Extension functions that loaders export, at this symbol version.
    Exported(Version),
    /// Extension functions that programs fetch by name.
    Fetched,
}

/// Each run by its first slot. It lasts until the next one begins.
pub(crate) const RUNS: &[(&str, Run)] = &[
    ("clGetPlatformIDs", Run::Core(Version(1, 0))),
    ("clCreateFromGLBuffer", Run::Exported(Version(1, 0))),
    ("clGetDeviceIDsFromD3D10KHR", Run::Fetched),
    ("clSetEventCallback", Run::Core(Version(1, 1))),
    ("clCreateSubDevicesEXT", Run::Exported(Version(1, 1))),
    ("clCreateSubDevices", Run::Core(Version(1, 2))),
    ("clCreateFromGLTexture", Run::Exported(Version(1, 2))),
    ("clGetDeviceIDsFromD3D11KHR", Run::Fetched),
    ("clCreateFromEGLImageKHR", Run::Exported(Version(1, 0))),
    ("clCreateCommandQueueWithProperties", Run::Core(Version(2, 0))),
    ("clGetKernelSubGroupInfoKHR", Run::Exported(Version(2, 0))),
    ("clCloneKernel", Run::Core(Version(2, 1))),
    ("clSetProgramReleaseCallback", Run::Core(Version(2, 2))),
    ("clCreateBufferWithProperties", Run::Core(Version(3, 0))),
    ("clGetKernelSuggestedLocalWorkSize", Run::Core(Version(3, 1))),
];

/// The functions that are not routed by an object in their first argument.
pub(crate) const ROUTINGS: &[(&str, Routing)] = &[
    ("clGetPlatformIDs", Routing::Loader),
    ("clUnloadCompiler", Routing::Loader),
    ("clGetExtensionFunctionAddress", Routing::Name),
    ("clCreateContext", Routing::Properties),
    ("clCreateContextFromType", Routing::Properties),
    ("clGetGLContextInfoKHR", Routing::Properties),
    ("clWaitForEvents", Routing::EventList),
];

/// The routing that each type of first argument gives.
pub(crate) const HANDLES: &[(&str, Routing)] = &[
    ("cl_platform_id", Routing::Platform),
    ("cl_device_id", Routing::Object { invalid: "CL_INVALID_DEVICE" }),
    ("cl_context", Routing::Object { invalid: "CL_INVALID_CONTEXT" }),
    ("cl_command_queue", Routing::Object { invalid: "CL_INVALID_COMMAND_QUEUE" }),
    ("cl_mem", Routing::Object { invalid: "CL_INVALID_MEM_OBJECT" }),
    ("cl_sampler", Routing::Object { invalid: "CL_INVALID_SAMPLER" }),
    ("cl_program", Routing::Object { invalid: "CL_INVALID_PROGRAM" }),
    ("cl_kernel", Routing::Object { invalid: "CL_INVALID_KERNEL" }),
    ("cl_event", Routing::Object { invalid: "CL_INVALID_EVENT" }),
];

/// Functions that take a platform, and that `clmux-icd` writes by hand.
pub(crate) const PLATFORM_CALLS_BY_HAND: &[&str] = &[
    "clGetDeviceIDs",
    "clGetDeviceIDsFromD3D10KHR",
    "clGetDeviceIDsFromD3D11KHR",
    "clGetDeviceIDsFromDX9MediaAdapterKHR",
    "clGetExtensionFunctionAddressForPlatform",
    "clUnloadPlatformCompiler",
];

/// Each type of handle, with the layer kit's word for it.
pub(crate) const KINDS: &[(&str, &str)] = &[
    ("cl_platform_id", "Platform"),
    ("cl_device_id", "Device"),
    ("cl_context", "Context"),
    ("cl_command_queue", "Queue"),
    ("cl_mem", "Mem"),
    ("cl_sampler", "Sampler"),
    ("cl_program", "Program"),
    ("cl_kernel", "Kernel"),
    ("cl_event", "Event"),
    ("cl_command_buffer_khr", "CommandBuffer"),
    ("cl_mutable_command_khr", "MutableCommand"),
    ("cl_semaphore_khr", "Semaphore"),
    ("cl_accelerator_intel", "Accelerator"),
];

/// The functions that free the allocation in their last argument.
pub(crate) const FREES: &[&str] = &[
    "clSVMFree",
    "clSVMFreeARM",
    "clSVMFreeWithPropertiesKHR",
    "clMemFreeINTEL",
    "clMemBlockingFreeINTEL",
];

/// An extension, and its first version that has a function as `opencl-sys` declares it.
type Revision = (&'static str, [u32; 3]);

const FIRST_COMMAND_BUFFERS: Revision = ("cl_khr_command_buffer", [0, 9, 0]);
/// Each recording function gained a list of properties.
const COMMAND_PROPERTIES: Revision = ("cl_khr_command_buffer", [0, 9, 5]);
const UNIFIED_SVM: Revision = ("cl_khr_unified_svm", [0, 9, 0]);

/// The functions of provisional extensions, whose signatures may differ from driver to driver.
pub(crate) const REVISIONS: &[(&str, Revision)] = &[
    ("clCreateCommandBufferKHR", FIRST_COMMAND_BUFFERS),
    ("clFinalizeCommandBufferKHR", FIRST_COMMAND_BUFFERS),
    ("clRetainCommandBufferKHR", FIRST_COMMAND_BUFFERS),
    ("clReleaseCommandBufferKHR", FIRST_COMMAND_BUFFERS),
    ("clEnqueueCommandBufferKHR", FIRST_COMMAND_BUFFERS),
    ("clGetCommandBufferInfoKHR", FIRST_COMMAND_BUFFERS),
    ("clCommandNDRangeKernelKHR", FIRST_COMMAND_BUFFERS),
    ("clCommandBarrierWithWaitListKHR", COMMAND_PROPERTIES),
    ("clCommandCopyBufferKHR", COMMAND_PROPERTIES),
    ("clCommandCopyBufferRectKHR", COMMAND_PROPERTIES),
    ("clCommandCopyBufferToImageKHR", COMMAND_PROPERTIES),
    ("clCommandCopyImageKHR", COMMAND_PROPERTIES),
    ("clCommandCopyImageToBufferKHR", COMMAND_PROPERTIES),
    ("clCommandFillBufferKHR", COMMAND_PROPERTIES),
    ("clCommandFillImageKHR", COMMAND_PROPERTIES),
    ("clCommandSVMMemcpyKHR", COMMAND_PROPERTIES),
    ("clCommandSVMMemFillKHR", COMMAND_PROPERTIES),
    ("clRemapCommandBufferKHR", ("cl_khr_command_buffer_multi_device", [0, 9, 0])),
    ("clGetMutableCommandInfoKHR", ("cl_khr_command_buffer_mutable_dispatch", [0, 9, 0])),
    ("clUpdateMutableCommandsKHR", ("cl_khr_command_buffer_mutable_dispatch", [0, 9, 2])),
    ("clSVMAllocWithPropertiesKHR", UNIFIED_SVM),
    ("clSVMFreeWithPropertiesKHR", UNIFIED_SVM),
    ("clGetSVMPointerInfoKHR", UNIFIED_SVM),
    ("clGetSVMSuggestedTypeIndexKHR", UNIFIED_SVM),
];

/// Flags that may be combined. `opencl-sys` files some under a neighbour's type, so it takes
/// both the prefix and the types to find them.
pub(crate) struct FlagSet {
    pub(crate) name: &'static str,
    pub(crate) prefix: &'static str,
    pub(crate) types: &'static [&'static str],
}

/// A parameter has the first set that lists its type.
pub(crate) const FLAG_SETS: &[FlagSet] = &[
    FlagSet { name: "DEVICE_TYPES", prefix: "CL_DEVICE_TYPE_", types: &["cl_device_type"] },
    FlagSet { name: "QUEUE_FLAGS", prefix: "CL_QUEUE_", types: &["cl_command_queue_properties"] },
    FlagSet { name: "MAP_FLAGS", prefix: "CL_MAP_", types: &["cl_map_flags"] },
    FlagSet { name: "MEM_FLAGS", prefix: "CL_MEM_", types: &["cl_mem_flags", "cl_svm_mem_flags"] },
    FlagSet {
        name: "MIGRATION_FLAGS",
        prefix: "CL_MIGRATE_",
        types: &["cl_mem_migration_flags", "cl_svm_mem_flags"],
    },
];

/// Where the registry numbers queries, properties and modes, so that a value has one meaning.
pub(crate) const ENUMERANTS: std::ops::Range<i64> = 0x900..0x10000;

pub(crate) fn look_up<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|(key, _)| *key == name).map(|&(_, fact)| fact)
}
