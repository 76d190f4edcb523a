//! Call tracing, as an ordinary OpenCL layer.
//!
//! A generated wrapper turns its arguments into plain words and calls [`intercept::traced`], which
//! passes the call on and then shows it, as a [`call::Call`], to each mode that is on.
//!
//! Three rules hold throughout. The program's memory is read only after the driver has given its
//! verdict. No lock is held while a driver runs, since drivers call back into the program. And
//! nothing is buffered, so a crash loses no record.

#![allow(non_snake_case, non_upper_case_globals, reason = "OpenCL's own names")]

mod api;
mod call;
mod device;
mod driver;
mod intercept;
mod line;
mod lock;
mod memory;
mod objects;
mod os;
mod output;
mod settings;
mod summary;
mod text;
mod timeline;
mod tracer;

#[rustfmt::skip]
mod generated {
    pub(crate) mod constants;
    pub(crate) mod functions;
    pub(crate) mod wrappers;
}

use clmux_dispatch::types::*;
use clmux_dispatch::{RawFn, SLOTS, STUBS, Table, answer};

use crate::generated::wrappers::WRAPPERS;
use crate::tracer::Tracer;

/// # Safety
/// The contract of `cl_loader_layers`.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn clGetLayerInfo(
    query: cl_uint,
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
) -> cl_int {
    let bytes: &[u8] = match query {
        CL_LAYER_API_VERSION => &CL_LAYER_API_VERSION_100.to_ne_bytes(),
        CL_LAYER_NAME => c"clmux trace".to_bytes_with_nul(),
        _ => return CL_INVALID_VALUE,
    };
    // SAFETY: the caller's promise.
    unsafe { answer(bytes, size, value, size_ret) }
}

/// The one way in. There is no `clDeinitLayer`: the reports wait for the end of the process.
///
/// # Safety
/// The contract of `cl_loader_layers`: `target` has `slots` slots, and the outputs are writable.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn clInitLayer(
    slots: cl_uint,
    target: *const Option<RawFn>,
    slots_ret: Option<&mut cl_uint>,
    table_ret: Option<&mut *const Table>,
) -> cl_int {
    let _errno = os::SavedError::now();
    let (Some(slots_ret), Some(table_ret), false) = (slots_ret, table_ret, target.is_null()) else {
        return CL_INVALID_VALUE;
    };
    let slots = SLOTS.min(slots as usize);
    let mut functions = [None; SLOTS];
    // SAFETY: the table has this many slots, each NULL or a function of its slot's type.
    let beneath = unsafe {
        functions[..slots].copy_from_slice(std::slice::from_raw_parts(target, slots));
        STUBS.overlaid(&functions)
    };
    if let Err(reason) = Tracer::start(beneath) {
        output::complain(&format!("not tracing: {reason}"));
        return CL_INVALID_OPERATION;
    }
    (*slots_ret, *table_ret) = (slots as cl_uint, &WRAPPERS);
    CL_SUCCESS
}
