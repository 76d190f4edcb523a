//! The calls that guard zones change.

use clmux_kit::Function::{self, *};
use clmux_kit::args::{Args, EnqueueNDRangeKernel, EnqueueTask};
use clmux_kit::{Call, Event, Outcome};

use super::buffers::Buffers;
use super::inspector::Inspector;
use super::queries;
use crate::model::Model;

pub(crate) const INTERCEPTED: [Function; 9] = [
    clCreateBuffer,
    clCreateBufferWithProperties,
    clCreateSubBuffer,
    clCreateImage,
    clCreateImageWithProperties,
    clGetImageInfo,
    clGetMemObjectInfo,
    clEnqueueNDRangeKernel,
    clEnqueueTask,
];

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
        clEnqueueNDRangeKernel | clEnqueueTask => launch_after(call, call.take_note()?),
        _ => None,
    }
}

/// Makes a launch that also waits for `events`.
fn launch_after(call: &Call, mut events: Vec<Event>) -> Option<Outcome> {
    events.extend(call.wait_list()?);
    let (num_events_in_wait_list, event_wait_list) = (events.len() as u32, events[..].into());
    match call.args() {
        Args::EnqueueNDRangeKernel(args) => Some(call.forward_with(EnqueueNDRangeKernel {
            num_events_in_wait_list,
            event_wait_list,
            ..args
        })),
        Args::EnqueueTask(args) => Some(call.forward_with(EnqueueTask {
            num_events_in_wait_list,
            event_wait_list,
            ..args
        })),
        _ => None,
    }
}
