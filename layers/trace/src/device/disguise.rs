//! Hiding from the program that profiling is on, and that the tracer holds events.
//!
//! These stand between the wrappers and the driver. Each has the contract of its namesake.

use std::ptr::null_mut;

use clmux_dispatch::types::*;
use clmux_dispatch::{Table, answer};

use super::callback::clSetEventCallback;
use super::twin::{clCreateCommandQueue, clCreateCommandQueueWithProperties};
use super::{Queue, Request};
use crate::api::Kind;
use crate::call::Word;
use crate::os::SavedError;
use crate::tracer::Tracer;

pub(super) const PROFILING: cl_command_queue_properties = CL_QUEUE_PROFILING_ENABLE;

pub(crate) fn disguised(beneath: &Table) -> Table {
    Table {
        clCreateCommandQueue,
        clCreateCommandQueueWithProperties,
        clSetCommandQueueProperty,
        clRetainCommandQueue,
        clReleaseCommandQueue,
        clReleaseContext,
        clGetCommandQueueInfo,
        clGetContextInfo,
        clGetMemObjectInfo,
        clSetEventCallback,
        clGetEventInfo,
        clGetEventProfilingInfo,
        ..*beneath
    }
}

pub(super) fn beneath() -> &'static Table {
    Tracer::current().driver.0
}

/// Does the tracer's own part of a call, leaving `errno` as it was.
pub(super) fn aside<R>(work: impl FnOnce(&Tracer) -> R) -> R {
    let _errno = SavedError::now();
    work(Tracer::current())
}

/// What the program asked of `queue`, if that was not profiling and it got it all the same.
fn hidden(queue: cl_command_queue) -> Option<Request> {
    let request = aside(|tracer| {
        tracer.device.state.with(|state| Some(state.queues.get(&queue.word())?.request.clone()))
    });
    request.filter(|request| !request.has(PROFILING))
}

/// OpenCL 1.0's way to turn profiling on and off. On a timed queue only the disguise changes.
unsafe extern "system" fn clSetCommandQueueProperty(
    queue: cl_command_queue,
    flags: cl_command_queue_properties,
    enable: cl_bool,
    old_flags: *mut cl_command_queue_properties,
) -> cl_int {
    let was_hidden = hidden(queue).is_some();
    let kept = if aside(|tracer| tracer.device.is_timed(queue.word())) { PROFILING } else { 0 };
    let passed = if enable == CL_FALSE { flags & !kept } else { flags };
    // SAFETY: the program's own call, and then the output that it filled.
    unsafe {
        let status = (beneath().clSetCommandQueueProperty)(queue, passed, enable, old_flags);
        if status == CL_SUCCESS {
            amend(old_flags.cast(), |old: u64| if was_hidden { old & !PROFILING } else { old });
            change(queue, |Queue { request, .. }| {
                request.flags =
                    if enable == CL_FALSE { request.flags & !flags } else { request.flags | flags };
            });
        }
        status
    }
}

fn change(queue: cl_command_queue, change: impl FnOnce(&mut Queue)) {
    aside(|tracer| {
        tracer.device.state.with(|state| state.queues.get_mut(&queue.word()).map(change))
    });
}

/// # Safety
/// `value` is NULL or holds a `T`.
unsafe fn amend<T>(value: *mut c_void, amend: impl FnOnce(T) -> T) {
    let value = value.cast::<T>();
    if !value.is_null() {
        // SAFETY: the caller's promise.
        unsafe { value.write_unaligned(amend(value.read_unaligned())) };
    }
}

/// A program may get a released queue back from one of its events.
unsafe extern "system" fn clRetainCommandQueue(queue: cl_command_queue) -> cl_int {
    change(queue, |queue| queue.is_released = false);
    // SAFETY: the program's own call.
    unsafe { (beneath().clRetainCommandQueue)(queue) }
}

unsafe extern "system" fn clReleaseCommandQueue(queue: cl_command_queue) -> cl_int {
    aside(|tracer| {
        tracer.collect();
        // The release has been booked already, so the last one leaves the queue without a name.
        if tracer.name_of(Kind::Queue, queue.word()).is_none() {
            change(queue, |queue| queue.is_released = true);
            if tracer.device.state.with(|state| state.backlogs.contains_key(&queue.word())) {
                // SAFETY: the queue has unfinished commands, so it is alive. A driver may flush
                // only when a queue is destroyed, which our events could put off.
                unsafe { (beneath().clFlush)(queue) };
            }
        }
    });
    // SAFETY: the program's own call.
    unsafe { (beneath().clReleaseCommandQueue)(queue) }
}

unsafe extern "system" fn clReleaseContext(context: cl_context) -> cl_int {
    aside(|tracer| {
        tracer.collect();
        tracer.abandon_released_queues();
    });
    // SAFETY: the program's own call.
    unsafe { (beneath().clReleaseContext)(context) }
}

/// An event holds references to other objects, so finished ones go before those are counted.
fn settle_if(counts_references: bool) {
    if counts_references {
        aside(Tracer::collect);
    }
}

unsafe extern "system" fn clGetContextInfo(
    context: cl_context,
    name: cl_context_info,
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
) -> cl_int {
    settle_if(name == CL_CONTEXT_REFERENCE_COUNT);
    // SAFETY: the program's own call.
    unsafe { (beneath().clGetContextInfo)(context, name, size, value, size_ret) }
}

unsafe extern "system" fn clGetMemObjectInfo(
    mem: cl_mem,
    name: cl_mem_info,
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
) -> cl_int {
    settle_if(name == CL_MEM_REFERENCE_COUNT);
    // SAFETY: the program's own call.
    unsafe { (beneath().clGetMemObjectInfo)(mem, name, size, value, size_ret) }
}

unsafe extern "system" fn clGetCommandQueueInfo(
    queue: cl_command_queue,
    name: cl_command_queue_info,
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
) -> cl_int {
    settle_if(name == CL_QUEUE_REFERENCE_COUNT);
    // SAFETY: the program's own call, or the same for the size alone; then its own outputs.
    unsafe {
        let get = |size, value, size_ret| {
            (beneath().clGetCommandQueueInfo)(queue, name, size, value, size_ret)
        };
        match (name, hidden(queue)) {
            (CL_QUEUE_PROPERTIES_ARRAY, Some(Request { list: Some(list), .. })) => {
                match get(0, null_mut(), &mut 0) {
                    CL_SUCCESS => {
                        let bytes: Vec<_> =
                            list.iter().flat_map(|item| item.to_ne_bytes()).collect();
                        answer(&bytes, size, value, size_ret)
                    }
                    error => error,
                }
            }
            (CL_QUEUE_PROPERTIES, Some(_)) => {
                let status = get(size, value, size_ret);
                if status == CL_SUCCESS && size >= size_of::<u64>() {
                    amend(value, |flags: u64| flags & !PROFILING);
                }
                status
            }
            _ => get(size, value, size_ret),
        }
    }
}

unsafe extern "system" fn clGetEventInfo(
    event: cl_event,
    name: cl_event_info,
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
) -> cl_int {
    settle_if(name == CL_EVENT_REFERENCE_COUNT);
    // SAFETY: the program's own call.
    let status = unsafe { (beneath().clGetEventInfo)(event, name, size, value, size_ret) };
    if name == CL_EVENT_REFERENCE_COUNT && status == CL_SUCCESS && size >= size_of::<cl_uint>() {
        let is_held = aside(|tracer| {
            tracer.device.state.with(|state| {
                let mut commands = state.backlogs.values().flat_map(|backlog| &backlog.commands);
                commands.any(|command| command.event == event.word())
            })
        });
        // SAFETY: the driver has just put the count there.
        unsafe { amend(value, |count: cl_uint| count.saturating_sub(is_held.into())) };
    }
    status
}

unsafe extern "system" fn clGetEventProfilingInfo(
    event: cl_event,
    name: cl_profiling_info,
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
) -> cl_int {
    let refuses = |queue: &Queue| !queue.request.has(PROFILING) && queue.is_lenient != Some(true);
    let would_be_refused = aside(|Tracer { device, driver, .. }| {
        device.state.with(|state| state.queues.values().any(refuses)).then_some(())?;
        // SAFETY: the driver is as able to judge the event here as in the program's own call.
        let queue = unsafe { driver.queue_of(event) }?;
        device.state.with(|state| state.queues.get(&queue).map(refuses))
    });
    if would_be_refused == Some(true) {
        return CL_PROFILING_INFO_NOT_AVAILABLE;
    }
    // SAFETY: the program's own call.
    unsafe { (beneath().clGetEventProfilingInfo)(event, name, size, value, size_ret) }
}
