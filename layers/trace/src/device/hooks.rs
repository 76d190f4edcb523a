//! The program's calls that bear on the timing of commands.

use clmux_kit::Function::{self, *};
use clmux_kit::args::{Args, EnqueueCommandBufferKHR, Flush};
use clmux_kit::cl::*;
use clmux_kit::{Array, Call, CommandBuffer, Event, Kind, Outcome, Param, Queue, Setup, Value};

use super::placement::Tracks;
use super::profiling_queue::Profiles;
use super::queues::TimedQueue;
use super::timer::Timer;
use crate::records::{State, Tracked};

const QUEUE_MAKERS: [Function; 3] = [
    clCreateCommandQueue,
    clCreateCommandQueueWithProperties,
    clCreateCommandQueueWithPropertiesKHR,
];

/// The calls, besides blocking commands, by which a program learns that a command has ended.
const WAITS: [Function; 3] = [clFinish, clWaitForEvents, clGetEventInfo];
const DESTRUCTOR_SETTERS: [Function; 4] = [
    clSetMemObjectDestructorCallback,
    clSetMemObjectDestructorAPPLE,
    clSetContextDestructorCallback,
    clSetProgramReleaseCallback,
];

/// The queries whose answers a held event can change, by what it keeps alive.
const REFERENCE_COUNTS: [(Function, cl_uint); 6] = [
    (clGetContextInfo, CL_CONTEXT_REFERENCE_COUNT),
    (clGetCommandQueueInfo, CL_QUEUE_REFERENCE_COUNT),
    (clGetMemObjectInfo, CL_MEM_REFERENCE_COUNT),
    (clGetSamplerInfo, CL_SAMPLER_REFERENCE_COUNT),
    (clGetProgramInfo, CL_PROGRAM_REFERENCE_COUNT),
    (clGetKernelInfo, CL_KERNEL_REFERENCE_COUNT),
];

impl Timer {
    pub(crate) fn hook(setup: &mut Setup) {
        setup.before(Function::all().filter(|function| function.is_command()));
        setup.before(REFERENCE_COUNTS.map(|(function, _)| function));
        setup.before([
            clBuildProgram,
            clCompileProgram,
            clReleaseCommandQueue,
            clReleaseContext,
            clReleaseMemObject,
        ]);
        setup.screen(
            Function::all().filter(|&it| it.is_command() && it != clEnqueueCommandBufferKHR),
        );
        setup.after(WAITS.into_iter().chain(DESTRUCTOR_SETTERS));
        setup.intercept(QUEUE_MAKERS);
        setup.intercept([
            clGetCommandQueueInfo,
            clSetCommandQueueProperty,
            clEnqueueCommandBufferKHR,
        ]);
        setup.intercept([clGetEventInfo, clGetEventProfilingInfo, clSetEventCallback]);
    }

    /// Whether commands on `queue` may be timed. Those on others need no hook.
    pub(crate) fn may_time(&self, queue: Queue) -> bool {
        self.queues.lock().timed.contains_key(&queue)
    }

    /// For any call but a listed launch. A release has been booked in `state` by now.
    #[inline]
    pub(crate) fn before(&'static self, call: &Call, state: &State) {
        if call.function().is_command() {
            if self.queue_of(call).is_some_and(|queue| self.queues.lock().is_timed(queue)) {
                call.request_event();
            }
        } else {
            self.let_go_before(call, state);
        }
    }

    fn let_go_before(&'static self, call: &Call, state: &State) {
        match call.args() {
            // A program cannot be built again while an event keeps one of its kernels alive.
            Args::BuildProgram(_) | Args::CompileProgram(_) => self.settle(),
            Args::ReleaseCommandQueue(args) if state.get(args.command_queue).is_none() => {
                self.release_queue(args.command_queue);
            }
            Args::ReleaseContext(_) | Args::ReleaseMemObject(_) => self.sweep_if_due(true),
            _ => {
                let query =
                    call.number(Param::param_name).map(|name| (call.function(), name as cl_uint));
                if query.is_some_and(|query| REFERENCE_COUNTS.contains(&query)) {
                    self.settle();
                }
            }
        }
    }

    fn release_queue(&'static self, queue: Queue) {
        self.queues.lock().timed.entry(queue).and_modify(|timed| timed.is_released = true);
        self.poll_queue(queue);
        if self.backlog.lock().after((queue, 0)).is_some() {
            // A driver may flush only when a queue is destroyed, which our events could put off.
            self.driver.call(Flush { command_queue: queue });
            self.start_poller();
        }
    }

    pub(crate) fn intercept(&'static self, call: &Call) -> Outcome {
        match call.args() {
            _ if QUEUE_MAKERS.contains(&call.function()) => self.create_queue(call),
            Args::GetCommandQueueInfo(args) => self.queue_info(call, args),
            Args::SetCommandQueueProperty(args) => self.set_queue_property(call, args),
            Args::EnqueueCommandBufferKHR(args) => self.enqueue_command_buffer(call, args),
            Args::GetEventInfo(args) => self.event_info(call, args),
            Args::GetEventProfilingInfo(args) => self.profiling_info(call, args.event),
            Args::SetEventCallback(args) if !args.pfn_notify.is_null() => {
                self.set_callback(call, args.event)
            }
            _ => call.forward(),
        }
    }

    fn set_callback(&'static self, call: &Call, event: Event) -> Outcome {
        let count = move |change| self.backlog.lock().count_callback(event, change);
        count(1);
        let outcome = call.forward_with_relay(move |callback| {
            callback.run();
            count(-1);
        });
        if outcome.failed() {
            count(-1);
        }
        outcome
    }

    /// Looks for finished commands wherever the program could have learnt of them. `changed` are
    /// the objects that the call made, retained or released.
    #[inline]
    pub(crate) fn after(&'static self, call: &Call, outcome: &Outcome, changed: &[Tracked]) {
        let function = call.function();
        if function.is_command() {
            if let Some(queue) = outcome.event().and_then(|_| self.queue_of(call)) {
                if call.is_blocking() {
                    self.poll_up_to(queue, call.time().start);
                } else {
                    self.poll_queue(queue);
                }
                self.sweep_if_due(call.is_blocking());
            }
        } else if !changed.is_empty() {
            changed.iter().for_each(|object| self.follow(call, object));
        } else if WAITS.contains(&function) {
            self.after_wait(call, outcome);
        } else if DESTRUCTOR_SETTERS.contains(&function) && !outcome.failed() {
            self.start_poller();
        }
    }

    fn after_wait(&self, call: &Call, outcome: &Outcome) {
        match call.args() {
            Args::Finish(args) if !outcome.failed() => {
                self.poll_finished(args.command_queue, call.time().start)
            }
            Args::WaitForEvents(args) if !outcome.failed() => {
                args.event_list
                    .to_vec()
                    .into_iter()
                    .flatten()
                    .for_each(|event| self.poll_event(event));
            }
            Args::GetEventInfo(args) => {
                let status = args.param_value.take(outcome.length()).value::<cl_int>();
                if args.param_name != CL_EVENT_COMMAND_EXECUTION_STATUS
                    || status.is_none_or(|it| it > CL_COMPLETE)
                {
                    return;
                }
                self.poll_event(args.event);
            }
            _ => {}
        }
        self.sweep_if_due(true);
    }

    fn follow(&self, call: &Call, object: &Tracked) {
        match object.kind {
            Kind::Queue => {
                let (timed, handle) = (&mut self.queues.lock().timed, object.handle.cast());
                if let (Some(Profiles), Some(known)) = (call.take_note(), object.data.queue()) {
                    let (title, tracks) =
                        (format!("{object} on {}", known.device.name), Tracks::default());
                    timed.insert(
                        handle,
                        TimedQueue { known: known.clone(), title, tracks, is_released: false },
                    );
                } else if let Some(queue) = timed.get_mut(&handle) {
                    // A program may get a released queue back from one of its events.
                    queue.is_released = object.references() == 0;
                }
            }
            Kind::CommandBuffer if object.references() == 0 => {
                self.queues.lock().recorded_for.remove(&object.handle.cast::<CommandBuffer>());
            }
            Kind::CommandBuffer => {
                if let Some(Value::In(Array::Handles(_, list))) = call.value(Param::queues, None) {
                    let list =
                        list.to_vec().into_iter().flatten().map(|queue| queue.cast()).collect();
                    self.queues.lock().recorded_for.insert(object.handle.cast(), list);
                }
            }
            _ => {}
        }
    }

    /// A command buffer runs on the queues that it was made for, unless the call names others.
    #[inline]
    pub(super) fn queue_of(&self, call: &Call) -> Option<Queue> {
        let Some(args) = call.get::<EnqueueCommandBufferKHR<'_>>() else { return call.first() };
        args.queues
            .get(0)
            .or_else(|| self.queues.lock().recorded_for.get(&args.command_buffer)?.first().copied())
    }
}
