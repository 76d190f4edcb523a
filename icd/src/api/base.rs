//! The table beneath the layers.

#![forbid(unsafe_code)]

use clmux_dispatch::Table;

use super::{contexts, devices, extensions, platforms, sharing};
use crate::generated::platform_calls::WITH_DEFAULT_PLATFORM;

pub(crate) static BASE: Table = Table {
    clGetPlatformIDs: platforms::get_platform_ids,
    clUnloadCompiler: platforms::unload_compiler,
    clUnloadPlatformCompiler: platforms::unload_platform_compiler,
    clGetDeviceIDs: devices::get_device_ids,
    clCreateContext: contexts::create_context,
    clCreateContextFromType: contexts::create_context_from_type,
    clGetGLContextInfoKHR: sharing::get_gl_context_info,
    clGetDeviceIDsFromD3D10KHR: sharing::from_d3d10,
    clGetDeviceIDsFromD3D11KHR: sharing::from_d3d11,
    clGetDeviceIDsFromDX9MediaAdapterKHR: sharing::from_dx9,
    clGetExtensionFunctionAddress: extensions::get_address,
    clGetExtensionFunctionAddressForPlatform: extensions::get_address_for_platform,
    ..WITH_DEFAULT_PLATFORM
};
