//! What a layer's library exports. Only the macros here use this.

use std::ffi::CStr;
use std::sync::OnceLock;

use clmux_dispatch::types::*;
pub use clmux_dispatch::{RawFn, Slots, Table};
use clmux_dispatch::{SLOTS, STUBS, answer};
use clmux_os::mailbox::Message;

use super::entries;
use super::process::Process;
use crate::driver::thread::Thread;
use crate::driver::{Driver, set_beneath};
use crate::layer::Layer;
use crate::os;
use crate::report::commands::{self, set_layer_name};
use crate::report::output::{complain, note_stderr};
use crate::report::supervisor;

/// The table that the layer was put on, and its own.
static TABLES: OnceLock<(Table, Slots)> = OnceLock::new();

/// Makes this library an OpenCL layer: `export_layer!(Type, "name")`, where `Type` is a [`Layer`].
///
/// The name is what the loader is told, and begins each message of [`complain`](crate::complain).
#[macro_export]
macro_rules! export_layer {
    ($layer:ty, $name:literal) => {
        const _: () = {
            use ::std::ffi::{c_char, c_void};
            use $crate::exports::{self, RawFn, Slots, Table};

            #[unsafe(no_mangle)]
            unsafe extern "system" fn clGetLayerInfo(
                query: u32,
                size: usize,
                value: *mut c_void,
                size_ret: *mut usize,
            ) -> i32 {
                // SAFETY: the loader keeps the contract of `cl_loader_layers`.
                unsafe { exports::layer_info($name, query, size, value, size_ret) }
            }

            #[unsafe(no_mangle)]
            unsafe extern "system" fn clInitLayer(
                slots: u32,
                beneath: *const Option<RawFn>,
                slots_ret: Option<&mut u32>,
                table_ret: Option<&mut *const Slots>,
            ) -> i32 {
                // SAFETY: the loader keeps the contract of `cl_loader_layers`.
                unsafe {
                    exports::initialise::<$layer>($name, slots, beneath, slots_ret, table_ret)
                }
            }

            #[unsafe(no_mangle)]
            unsafe extern "system" fn clInitLayerWithProperties(
                slots: u32,
                beneath: *const Option<RawFn>,
                slots_ret: Option<&mut u32>,
                table_ret: Option<&mut *const Slots>,
                _properties: *const u64,
            ) -> i32 {
                // SAFETY: the loader keeps the contract of `cl_loader_layers`.
                unsafe {
                    exports::initialise::<$layer>($name, slots, beneath, slots_ret, table_ret)
                }
            }

            #[unsafe(no_mangle)]
            unsafe extern "system" fn clmuxMoveLayer(slots: u32, beneath: *const Option<RawFn>) {
                // SAFETY: clmux's loader passes a table, as to `clInitLayer`.
                unsafe { exports::move_onto(slots, beneath) }
            }

            #[unsafe(no_mangle)]
            unsafe extern "system" fn clmuxPostMortem(mailbox: *const c_char) {
                // SAFETY: the supervisor passes its mailbox's address as a C string.
                exports::post_mortem::<$layer>($name, unsafe {
                    ::std::ffi::CStr::from_ptr(mailbox)
                })
            }
        };
    };
}

/// Keeps clmux's loader from reading an object before the layer has seen the call, for a layer that
/// refuses wild handles. No call then takes the fast path, which begins with that read.
#[macro_export]
macro_rules! export_handle_guard {
    () => {
        const _: () = {
            #[unsafe(no_mangle)]
            extern "system" fn clmuxGuardsHandles() {}
        };
    };
}

/// # Safety
/// `value` is NULL or has room for `size` bytes, and `size_ret` is NULL or writable.
pub unsafe fn layer_info(
    name: &str,
    query: cl_uint,
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
) -> cl_int {
    let bytes = match query {
        CL_LAYER_API_VERSION => CL_LAYER_API_VERSION_100.to_ne_bytes().to_vec(),
        CL_LAYER_NAME => format!("{name}\0").into_bytes(),
        _ => return CL_INVALID_VALUE,
    };
    // SAFETY: the outputs have the room that `size` says.
    unsafe { answer(&bytes, size, value, size_ret) }
}

/// There is no `clDeinitLayer`: [`Layer::finish`] waits for the end of the process.
///
/// # Safety
/// `beneath` is NULL or a dispatch table of `slots` slots.
pub unsafe fn initialise<L: Layer>(
    name: &'static str,
    slots: cl_uint,
    beneath: *const Option<RawFn>,
    slots_ret: Option<&mut cl_uint>,
    table_ret: Option<&mut *const Slots>,
) -> cl_int {
    let (Some(slots_ret), Some(table_ret), false) = (slots_ret, table_ret, beneath.is_null())
    else {
        return CL_INVALID_VALUE;
    };
    set_layer_name(name);
    // SAFETY: it is such a table.
    let beneath = unsafe { completed(slots, beneath) };
    let _errno = clmux_os::SavedErrno::now();
    os::race_detector::find();
    let table =
        Thread::current().guarded(|| start::<L>(beneath).inspect_err(|reason| complain(reason)));
    let Some(Ok(table)) = table else { return CL_INVALID_OPERATION };
    (*slots_ret, *table_ret) = (slots.min(SLOTS as cl_uint), table);
    CL_SUCCESS
}

fn start<L: Layer>(beneath: Table) -> Result<&'static Slots, String> {
    match TABLES.get() {
        // The loader was closed and opened again.
        Some((first, table)) if *first == beneath => return Ok(table),
        Some(_) => {
            return Err("not started a second time, since the layer is already in use".into());
        }
        None if clmux_os::is_privileged() => {
            return Err("not started, since the program has raised privileges".into());
        }
        None => {}
    }
    os::stay_mapped();
    os::start_ticks();
    note_stderr();
    set_beneath(&beneath);
    // SAFETY: the table beneath has just been set.
    Process::start::<L>(unsafe { Driver::new() })
        .inspect_err(|_| commands::tell(Message::Blind))?;
    Ok(&TABLES.get_or_init(|| (beneath, entries::table())).1)
}

/// By exporting this, a layer tells clmux's loader that it wraps no handle, and that it can stay
/// hooked at exit, when the loader finalises the layers beneath it and gives it this table instead.
///
/// # Safety
/// `beneath` is a dispatch table of `slots` slots.
pub unsafe fn move_onto(slots: cl_uint, beneath: *const Option<RawFn>) {
    // SAFETY: it is such a table.
    set_beneath(&unsafe { completed(slots, beneath) });
}

/// # Safety
/// `table` has `slots` slots, each NULL or a function of its slot's type.
unsafe fn completed(slots: cl_uint, table: *const Option<RawFn>) -> Table {
    let (slots, mut functions) = (SLOTS.min(slots as usize), [None; SLOTS]);
    // SAFETY: no more than its slots are read, and each function keeps its slot.
    unsafe {
        functions[..slots].copy_from_slice(std::slice::from_raw_parts(table, slots));
        STUBS.overlaid(&functions)
    }
}

/// `mailbox` is in UTF-8, or on Unix in any bytes.
pub fn post_mortem<L: Layer>(name: &'static str, mailbox: &CStr) {
    set_layer_name(name);
    let mailbox = os::path_from(mailbox.to_bytes());
    Thread::current().guarded(|| supervisor::examine(&mailbox, L::post_mortem));
}
