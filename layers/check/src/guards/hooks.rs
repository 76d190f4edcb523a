//! The calls that guard zones change.

use clmux_kit::Function::{self, *};
use clmux_kit::args::{Args, EnqueueNDRangeKernel, EnqueueTask};
use clmux_kit::{Call, Event, Kernel, Outcome};

use super::inspector::Inspector;
use super::memory::{Buffers, queries};
use crate::model::Model;

pub(crate) const INTERCEPTED: [Function; 7] = [
    clCreateBuffer,
    clCreateBufferWithProperties,
    clCreateSubBuffer,
    clCreateImage,
    clCreateImageWithProperties,
    clGetImageInfo,
    clGetMemObjectInfo,
];

/// Those that [`launch_with`] can make.
pub(crate) const LAUNCHES: [Function; 2] = [clEnqueueNDRangeKernel, clEnqueueTask];

/// `None` leaves the call to the driver, as it is.
pub(crate) fn intercept(
    call: &Call,
    model: &Model,
    buffers: &'static Buffers,
    inspector: &Inspector,
) -> Option<Outcome> {
    match call.function() {
        clCreateBuffer | clCreateBufferWithProperties => {
            buffers.create(call, model, inspector.unchecked())
        }
        clCreateSubBuffer => buffers.create_sub_buffer(call, call.get()?),
        clCreateImage | clCreateImageWithProperties => buffers.create_image(call),
        clGetImageInfo => queries::answer_image_query(buffers, call),
        clGetMemObjectInfo => queries::answer_query(buffers, call),
        _ => None,
    }
}

/// Makes a launch, of `twin` if there is one, that also waits for `events`.
pub(crate) fn launch_with(call: &Call, twin: Option<Kernel>, events: &[Event]) -> Option<Outcome> {
    let events = [events, &call.wait_list()?].concat();
    let (num_events_in_wait_list, event_wait_list) = (events.len() as u32, events[..].into());
    match call.args() {
        Args::EnqueueNDRangeKernel(args) => Some(call.forward_with(EnqueueNDRangeKernel {
            kernel: twin.unwrap_or(args.kernel),
            num_events_in_wait_list,
            event_wait_list,
            ..args
        })),
        Args::EnqueueTask(args) => Some(call.forward_with(EnqueueTask {
            kernel: twin.unwrap_or(args.kernel),
            num_events_in_wait_list,
            event_wait_list,
            ..args
        })),
        _ => None,
    }
}
