//! Making queues with profiling turned on.

use clmux_kit::args::{
    Args, CreateCommandQueue, CreateCommandQueueWithProperties, CreateCommandQueueWithPropertiesKHR,
};
use clmux_kit::cl::*;
use clmux_kit::{Call, Outcome, Properties, Queue};
use clmux_state::QueueRequest;

use super::queues::PROFILING;
use super::timer::Timer;

/// The note that a call leaves if its queue profiles.
pub(super) struct Profiles;

impl Timer {
    /// Makes the queue as the program asks, so that the driver judges the program's own arguments,
    /// and then swaps it for one that profiles.
    pub(super) fn create_queue(&self, call: &Call) -> Outcome {
        let as_asked = call.forward();
        let Some(plain) = as_asked.object::<Queue>().ok().filter(|queue| !queue.is_null()) else {
            return as_asked;
        };
        self.queues.lock().timed.remove(&plain);
        let Some(request) = QueueRequest::of(call).filter(|it| it.flags & CL_QUEUE_ON_DEVICE == 0)
        else {
            return as_asked;
        };
        let mut outcome = as_asked;
        if request.flags & PROFILING == 0
            && let Some(plain) = call.take_object::<Queue>()
        {
            outcome = create_with_profiling(call, &request);
            if outcome.object().unwrap_or(Queue::NULL).is_null() {
                return Outcome::created(plain);
            }
        }
        call.leave_note(Profiles);
        outcome
    }
}

fn create_with_profiling(call: &Call, request: &QueueRequest) -> Outcome {
    let (name, flags) = (CL_QUEUE_PROPERTIES.into(), request.flags | PROFILING);
    let others = request.pairs().iter().filter(|pair| pair[0] != name);
    let list: Vec<_> = others.flatten().copied().chain([name, flags, 0]).collect();
    let properties = Properties::new(&list);
    match call.args() {
        Args::CreateCommandQueue(args) => {
            call.forward_with(CreateCommandQueue { properties: flags, ..args })
        }
        Args::CreateCommandQueueWithProperties(args) => {
            call.forward_with(CreateCommandQueueWithProperties { properties, ..args })
        }
        Args::CreateCommandQueueWithPropertiesKHR(args) => {
            call.forward_with(CreateCommandQueueWithPropertiesKHR { properties, ..args })
        }
        _ => Outcome::status(CL_INVALID_OPERATION),
    }
}
