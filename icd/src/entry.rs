//! The tables for the exports that may have to start discovery.

use std::ffi::c_char;
use std::ptr;

use clmux_dispatch::types::cl_platform_id;
use clmux_dispatch::{Table, c_string, general_table, routed_table};

use crate::{api, startup};

/// For a call that names no object.
#[inline]
pub fn started() -> &'static Table {
    startup::ensure_started();
    current()
}

/// For a call that takes a platform. Only the default one needs discovery: another loader that
/// uses us as a driver calls these exports too, with the backing library's platforms.
#[inline]
pub fn for_platform(platform: cl_platform_id) -> &'static Table {
    if platform.is_null() { started() } else { current() }
}

/// For `clGetExtensionFunctionAddress`.
///
/// # Safety
/// `name` is NULL or a C string.
pub unsafe fn for_name(name: *const c_char) -> &'static Table {
    // SAFETY: the name is NULL or a C string.
    if unsafe { c_string(name) }.is_some_and(api::needs_discovery) { started() } else { current() }
}

/// The top layer's table once start-up has hooked it, and the loader's own otherwise.
#[inline]
fn current() -> &'static Table {
    let table = general_table();
    if ptr::eq(table, routed_table()) { &api::BASE } else { table }
}
