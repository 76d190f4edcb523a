//! Making queues with profiling turned on. Each function has the contract of its namesake.

use std::ptr::null_mut;

use clmux_dispatch::types::*;

use super::disguise::{PROFILING, aside, beneath};
use super::{Queue, Request};
use crate::call::Word;
use crate::memory::Memory;

/// Swaps a queue that was made as the program asked for a twin that profiles. Making the plain
/// one first means that the driver judges the program's own arguments, before we read them.
///
/// # Safety
/// `plain` is a new queue on `device`, and `make_twin` gives another or NULL.
unsafe fn with_profiling(
    plain: cl_command_queue,
    device: cl_device_id,
    request: Request,
    make_twin: impl FnOnce() -> cl_command_queue,
) -> cl_command_queue {
    aside(|tracer| {
        let profiling = match request {
            _ if request.has(CL_QUEUE_ON_DEVICE) => null_mut(),
            _ if request.has(PROFILING) => plain,
            _ => make_twin(),
        };
        tracer.device.state.with(|state| state.queues.remove(&plain.word()));
        if profiling.is_null() {
            return plain;
        }
        // SAFETY: the caller's promise.
        let device_name = unsafe { tracer.driver.device_name(device) };
        let mut queue = Queue { request, device: device.word(), device_name, ..Queue::default() };
        if profiling != plain {
            let known = tracer.device.state.with(|state| {
                let mut siblings =
                    state.queues.values().filter(|other| other.device == queue.device);
                siblings.find_map(|sibling| sibling.is_lenient)
            });
            // SAFETY: the program never sees a plain queue that has a twin.
            unsafe {
                queue.is_lenient = known.or_else(|| Some(tracer.driver.gives_profiles_on(plain)));
                (beneath().clReleaseCommandQueue)(plain);
            }
        }
        tracer.device.state.with(|state| state.queues.insert(profiling.word(), queue));
        profiling
    })
}

/// # Safety
/// `errcode` is the place that the wrapper passed on, which is never NULL.
unsafe fn was_made(queue: cl_command_queue, errcode: *mut cl_int) -> bool {
    // SAFETY: the driver has just written there.
    !queue.is_null() && unsafe { errcode.read() } == CL_SUCCESS
}

pub(super) unsafe extern "system" fn clCreateCommandQueue(
    context: cl_context,
    device: cl_device_id,
    flags: cl_command_queue_properties,
    errcode: *mut cl_int,
) -> cl_command_queue {
    // SAFETY: the program's own call, and then the same with one more flag.
    unsafe {
        let create =
            |flags, errcode| (beneath().clCreateCommandQueue)(context, device, flags, errcode);
        let plain = create(flags, errcode);
        if !was_made(plain, errcode) {
            return plain;
        }
        with_profiling(plain, device, Request { flags, list: None }, || {
            create(flags | PROFILING, &mut 0)
        })
    }
}

pub(super) unsafe extern "system" fn clCreateCommandQueueWithProperties(
    context: cl_context,
    device: cl_device_id,
    properties: *const cl_queue_properties,
    errcode: *mut cl_int,
) -> cl_command_queue {
    // SAFETY: the program's own call, and then the same with one more flag. In between, the list
    // is read up to its end, the driver having accepted it.
    unsafe {
        let create = |list, errcode| {
            (beneath().clCreateCommandQueueWithProperties)(context, device, list, errcode)
        };
        let plain = create(properties, errcode);
        if !was_made(plain, errcode) {
            return plain;
        }
        let item = |index| Memory::accepted().item::<u64>(properties.word(), index);
        let pair = |index| Some([item(index).filter(|&name| name != 0)?, item(index + 1)?]);
        let mut pairs: Vec<_> = (0..).step_by(2).map_while(pair).collect();
        let ended = |pairs: &[[u64; 2]]| [pairs.as_flattened(), &[0]].concat();

        let list = if properties.is_null() { Vec::new() } else { ended(&pairs) };
        let given = pairs.extract_if(.., |[name, _]| *name == CL_QUEUE_PROPERTIES.word());
        let flags = given.fold(0, |flags, [_, value]| flags | value);
        pairs.push([CL_QUEUE_PROPERTIES.word(), flags | PROFILING]);
        let twin_list = ended(&pairs);
        with_profiling(plain, device, Request { flags, list: Some(list) }, || {
            create(twin_list.as_ptr(), &mut 0)
        })
    }
}
