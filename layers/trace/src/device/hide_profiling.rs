//! Answering the program as if profiling were off, and no event were held.

use clmux_kit::args::*;
use clmux_kit::cl::*;
use clmux_kit::{Call, Event, Item, Outcome, Plain, Queue};

use super::queues::PROFILING;
use super::timer::Timer;

impl Timer {
    pub(super) fn queue_info(&self, call: &Call, args: GetCommandQueueInfo<'_>) -> Outcome {
        let known =
            self.queues.lock().with_hidden_profiling(args.command_queue).map(|it| it.known.clone());
        match (args.param_name, known.as_ref().map(|queue| &queue.request.list)) {
            (CL_QUEUE_PROPERTIES_ARRAY, Some(Some(list))) => match call.whole_answer() {
                Ok(_) => answer_as_the_driver(call, args, u64::bytes_of(list)),
                Err(status) => Outcome::status(status),
            },
            (CL_QUEUE_PROPERTIES, Some(_)) => {
                amended(call, args.param_value, |flags: u64| flags & !PROFILING)
            }
            _ => call.forward(),
        }
    }

    pub(super) fn event_info(&self, call: &Call, args: GetEventInfo<'_>) -> Outcome {
        if args.param_name != CL_EVENT_REFERENCE_COUNT {
            return call.forward();
        }
        self.settle();
        // While this copy lasts, no other thread can let go of the event.
        let held = self.backlog.lock().of_event(args.event);
        amended(call, args.param_value, |count: u32| count.saturating_sub(held.is_some().into()))
    }

    pub(super) fn profiling_info(&self, call: &Call, event: Event) -> Outcome {
        let is_any_hidden =
            self.queues.lock().timed.values().any(|queue| !queue.known.has(PROFILING));
        // The driver is as able to judge the event here as in the program's own call.
        let queue = is_any_hidden
            .then(|| self.driver.info::<Queue>(event, CL_EVENT_COMMAND_QUEUE).ok())
            .flatten();
        let is_hidden = |queue| {
            let queues = self.queues.lock();
            queues
                .with_hidden_profiling(queue)
                .is_some_and(|it| !it.known.device.quirks.always_profiles)
        };
        if queue.is_some_and(is_hidden) {
            return Outcome::status(CL_PROFILING_INFO_NOT_AVAILABLE);
        }
        call.forward()
    }

    /// OpenCL 1.0's way to turn profiling on and off. On a timed queue only the answers change.
    pub(super) fn set_queue_property(
        &self,
        call: &Call,
        args: SetCommandQueueProperty<'_>,
    ) -> Outcome {
        let (queue, enable) = (args.command_queue, args.enable != CL_FALSE);
        if !self.queues.lock().is_timed(queue) {
            return call.forward();
        }
        let properties = if enable { args.properties } else { args.properties & !PROFILING };
        let outcome = call.forward_with(SetCommandQueueProperty { properties, ..args });
        if !outcome.failed()
            && self.queues.lock().with_hidden_profiling(queue).is_some()
            && let Some(old) = args.old_properties.get(0)
        {
            args.old_properties.write(&[old & !PROFILING]);
        }
        outcome
    }

    /// Up to version 0.9.6 a command buffer runs only on queues with the properties of those that
    /// it was made for. The driver sees profiling on all of them, so it cannot tell.
    pub(super) fn enqueue_command_buffer(
        &self,
        call: &Call,
        args: EnqueueCommandBufferKHR<'_>,
    ) -> Outcome {
        let given = args.queues.to_vec().unwrap_or_default();
        let queues = self.queues.lock();
        let recorded =
            queues.recorded_for.get(&args.command_buffer).filter(|it| it.len() == given.len());
        let mismatch = recorded.into_iter().flatten().zip(&given).find_map(|(recorded, given)| {
            let (recorded, given) = (queues.timed.get(recorded)?, queues.timed.get(given)?);
            (recorded.known.has(PROFILING) != given.known.has(PROFILING))
                .then_some(given.known.device.device)
        });
        drop(queues);
        let version = mismatch
            .and_then(|device| self.driver.extension_version(device, "cl_khr_command_buffer"));
        match version {
            Some(version) if version <= make_version(0, 9, 6) => {
                Outcome::status(CL_INCOMPATIBLE_COMMAND_QUEUE_KHR)
            }
            _ => call.forward(),
        }
    }
}

/// Given too little room, NVIDIA's driver still says how much is needed, and others do not. The
/// driver's own list is no shorter than `list`, so it refuses as well and shows which it does.
fn answer_as_the_driver(call: &Call, args: GetCommandQueueInfo<'_>, list: &[u8]) -> Outcome {
    let (outcome, size) = (call.answer(list), args.param_value_size_ret);
    if let Some(before) = size.get(0).filter(|_| outcome.failed()) {
        size.write(&[0]);
        call.forward();
        size.write(&[if size.get(0) == Some(0) { before } else { list.len() }]);
    }
    outcome
}

/// Forwards a query, and changes the value that the driver gives.
fn amended<T: Plain>(
    call: &Call,
    answer: clmux_kit::Out<'_, u8>,
    amend: impl FnOnce(T) -> T,
) -> Outcome {
    let outcome = call.forward();
    if let Some(value) = answer.take(size_of::<T>()).value().filter(|_| !outcome.failed()) {
        answer.write(T::bytes_of(&[amend(value)]));
    }
    outcome
}
