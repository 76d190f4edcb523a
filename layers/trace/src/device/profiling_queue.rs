//! Making queues with profiling turned on.

use clmux_kit::args::{
    Args, CreateCommandQueue, CreateCommandQueueWithProperties, CreateCommandQueueWithPropertiesKHR,
};
use clmux_kit::cl::*;
use clmux_kit::{Call, Device, Outcome, Properties, Queue};

use super::placement::Tracks;
use super::queues::{PROFILING, Request, TimedQueue};
use super::timer::Timer;

impl Timer {
    /// Makes the queue as the program asks, so that the driver judges the program's own arguments,
    /// and then swaps it for one that profiles.
    pub(super) fn create_queue(&self, call: &Call) -> Outcome {
        let as_asked = call.forward();
        let Some(plain) = as_asked.object::<Queue>().ok().filter(|queue| !queue.is_null()) else {
            return as_asked;
        };
        self.queues.lock().timed.remove(&plain);
        let Some((request, device)) = request_of(call).zip(call.first::<Device>()) else {
            return as_asked;
        };
        if request.has(CL_QUEUE_ON_DEVICE) {
            return as_asked;
        }
        let (mut outcome, mut queue) = (as_asked, plain);
        if !request.has(PROFILING)
            && let Some(plain) = call.take_object::<Queue>()
        {
            outcome = create_with_profiling(call, &request);
            queue = outcome.object().unwrap_or(Queue::NULL);
            if queue.is_null() {
                return Outcome::created(plain);
            }
        }
        let timed = TimedQueue {
            request,
            device,
            title: String::new(),
            tracks: Tracks::default(),
            is_released: false,
        };
        self.queues.lock().timed.insert(queue, timed);
        outcome
    }
}

fn request_of(call: &Call) -> Option<Request> {
    let properties = match call.args() {
        Args::CreateCommandQueue(args) => {
            return Some(Request { flags: args.properties, list: None });
        }
        Args::CreateCommandQueueWithProperties(args) => args.properties,
        Args::CreateCommandQueueWithPropertiesKHR(args) => args.properties,
        _ => return None,
    };
    let pairs = properties.pairs()?;
    let flags =
        pairs.iter().filter(|pair| is_flags(pair)).fold(0, |flags, [_, value]| flags | value);
    let list =
        if properties.is_null() { Vec::new() } else { [pairs.as_flattened(), &[0]].concat() };
    Some(Request { flags, list: Some(list) })
}

fn create_with_profiling(call: &Call, request: &Request) -> Outcome {
    let flags = request.flags | PROFILING;
    let others =
        request.list.iter().flat_map(|list| list.as_chunks().0).filter(|pair| !is_flags(pair));
    let list: Vec<_> =
        others.flatten().copied().chain([CL_QUEUE_PROPERTIES.into(), flags, 0]).collect();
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

fn is_flags([name, _]: &[u64; 2]) -> bool {
    *name == u64::from(CL_QUEUE_PROPERTIES)
}
