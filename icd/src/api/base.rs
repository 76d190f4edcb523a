//! The table beneath the layers.

#![forbid(unsafe_code)]

use clmux_dispatch::Table;

use super::{contexts, devices, extensions, platforms};
use crate::generated::platform_calls::WITH_DEFAULT_PLATFORM;

pub(crate) static BASE: Table = Table {
    clGetPlatformIDs: platforms::get_platform_ids,
    clUnloadCompiler: platforms::unload_compiler,
    clUnloadPlatformCompiler: platforms::unload_platform_compiler,
    clGetDeviceIDs: devices::get_device_ids,
    clCreateContext: contexts::create_context,
    clCreateContextFromType: contexts::create_context_from_type,
    clGetGLContextInfoKHR: contexts::get_gl_context_info,
    clGetExtensionFunctionAddress: extensions::get_address,
    clGetExtensionFunctionAddressForPlatform: extensions::get_address_for_platform,
    ..WITH_DEFAULT_PLATFORM
};
