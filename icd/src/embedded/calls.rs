//! The C functions, which check their arguments and pass them to the registry.

use std::ffi::CStr;
use std::slice;

use clmux_discovery::Rejection;
use clmux_discovery::driver::{Driver, RawTable, UNREGISTER};
use clmux_discovery::search::Source;
use clmux_dispatch::types::*;
use clmux_dispatch::{RawFn, c_string};
use clmux_os::without_fork;

use super::image::{self, Image};
use super::registry;
use crate::host::init_lock::contained;

/// The call of `clmux.h` that has this name.
pub(crate) fn function(name: &CStr) -> Option<RawFn> {
    RawFn::new(match name {
        _ if name == c"clmuxRegisterTable" => register_table as *mut c_void,
        _ if name == c"clmuxRegisterImage" => register_image as *mut c_void,
        _ if name == UNREGISTER => unregister as *mut c_void,
        _ => return None,
    })
}

unsafe extern "system" fn register_table(
    name: *const c_char,
    table: *const c_void,
    size: usize,
) -> cl_int {
    let Some(table) = RawTable::at(table.expose_provenance(), Some(size / size_of::<usize>()))
    else {
        return CL_INVALID_VALUE;
    };
    let register =
        |name: &str| registry::register(name, |adopt| Ok((adopt(Driver::of_table(table)?)?, None)));
    // SAFETY: the header's contract.
    unsafe { with_name(name, register) }
}

unsafe extern "system" fn register_image(
    name: *const c_char,
    start: *const u8,
    size: usize,
) -> cl_int {
    if start.is_null() {
        return CL_INVALID_VALUE;
    }
    let open = || -> Result<Image, Rejection> {
        let size = if size == 0 { image::length_at(start)? } else { size };
        // SAFETY: the header's contract: that many bytes of a library that the caller trusts.
        unsafe { Image::from_bytes(slice::from_raw_parts(start, size)) }
    };
    let register = |name: &str| {
        registry::register(name, |adopt| {
            let image = open()?;
            Ok((adopt(Driver::recognise(image.library(), &Source::Embedded)?)?, Some(image)))
        })
    };
    // SAFETY: the header's contract.
    unsafe { with_name(name, register) }
}

unsafe extern "system" fn unregister(name: *const c_char) -> cl_int {
    // SAFETY: the header's contract.
    unsafe { with_name(name, registry::unregister) }
}

/// # Safety
/// `name` is NULL or a C string.
unsafe fn with_name(name: *const c_char, work: impl FnOnce(&str) -> cl_int) -> cl_int {
    // SAFETY: the name is NULL or a C string.
    match unsafe { c_string(name) }.filter(|name| !name.is_empty()) {
        Some(name) => contained(|| without_fork(|| work(&name.to_string_lossy())))
            .unwrap_or(CL_OUT_OF_HOST_MEMORY),
        None => CL_INVALID_VALUE,
    }
}
