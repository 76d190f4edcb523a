//! Which conditions each function has.

use clmux_kit::args::Args;
use clmux_state::{BufferRequest, ImageRequest, QueueRequest, records_command};

use super::context::RuleContext;
use super::kernels::{arguments, launches};
use super::memory::{buffers, images, svm, transfers};
use super::objects::{command_buffers, programs, setup, sub_devices};
use super::plan::Plan;
use super::stop::Stop;
use super::unseen::UnseenObjects;
use super::{handles, parameters};

/// Looks at a call before the driver does. For a command it gives the plan, if that is known.
pub(crate) fn examine(cx: &mut RuleContext<'_>, unseen: &UnseenObjects) -> Option<Plan> {
    handles::check_all(cx, unseen);
    let call = cx.call;
    if cx.refusal.is_some() {
        return None;
    }
    if call.function().is_command() {
        return check_command(cx, call.args()).ok();
    }
    if records_command(call.function()) {
        _ = command_buffers::check_recording(cx);
        // It has the conditions of its twin, but does nothing yet.
        _ = check_command(cx, command_buffers::as_enqueued(call.args())?);
        return None;
    }
    parameters::check(cx);
    check_other(cx, unseen).unwrap_or(None)
}

fn check_command(cx: &mut RuleContext<'_>, args: Args<'_>) -> Result<Plan, Stop> {
    match args {
        Args::EnqueueNDRangeKernel(args) => launches::check(cx, Some(args)),
        Args::EnqueueTask(_) => launches::check(cx, None),
        Args::EnqueueNativeKernel(args) => {
            launches::check_native(cx, args);
            // It runs the program's own code, which may do anything.
            Err(Stop::Unknown)
        }
        Args::EnqueueMarkerWithWaitList(_) | Args::EnqueueBarrierWithWaitList(_) => {
            Ok(Plan::default())
        }
        Args::EnqueueMigrateMemObjects(args) => {
            buffers::check_migration(cx, args.num_mem_objects, args.flags);
            // A migration changes no byte.
            Ok(Plan::default())
        }
        Args::EnqueueCommandBufferKHR(_) => {
            command_buffers::check_enqueue(cx)?;
            // What it has recorded is not followed.
            Err(Stop::Unknown)
        }
        Args::EnqueueSVMMigrateMem(args) => svm::check_migration(cx, args),
        Args::EnqueueSVMMemcpy(args) => Ok(svm::check_copy(cx, args)),
        Args::EnqueueSVMMemFill(args) => svm::check_fill(cx, args),
        Args::EnqueueSVMMap(args) => svm::check_map(cx, args),
        Args::EnqueueSVMUnmap(args) => svm::check_unmap(cx, args),
        Args::EnqueueSVMFree(args) => svm::check_frees(cx, args),
        args => transfers::check(cx, args),
    }
}

/// Of these, only the markers and barriers of OpenCL 1.1 have a plan.
fn check_other(cx: &mut RuleContext<'_>, unseen: &UnseenObjects) -> Result<Option<Plan>, Stop> {
    match cx.call.args() {
        Args::SetKernelArg(args) => arguments::check(cx, unseen, args)?,
        Args::SetKernelArgSVMPointer(args) => arguments::check_pointer(cx, args)?,
        Args::SetKernelExecInfo(args) => svm::check_exec_info(cx, args),
        Args::GetDeviceIDs(args) => setup::check_device_type(cx, args.device_type),
        Args::CreateContext(args) => setup::check_context(cx, args.properties)?,
        Args::CreateContextFromType(args) => {
            setup::check_device_type(cx, args.device_type);
            setup::check_context(cx, args.properties)?;
        }
        Args::CreateSubDevices(args) => sub_devices::check(cx, args)?,
        Args::CreateCommandBufferKHR(args) => command_buffers::check_creation(cx, args)?,
        Args::FinalizeCommandBufferKHR(_) => command_buffers::check_finalize(cx)?,
        Args::CreateSampler(args) => setup::check_sampler(cx, args),
        Args::SetUserEventStatus(args) => setup::check_user_event(cx, args)?,
        Args::SetEventCallback(args) => setup::check_event_callback(cx, args),
        Args::GetEventProfilingInfo(args) => setup::check_profiling(cx, args.event)?,
        Args::CreateSubBuffer(args) => buffers::check_sub_buffer(cx, args)?,
        Args::CreatePipe(args) => buffers::check_pipe(cx, args),
        Args::SVMAlloc(args) => svm::check_allocation(cx, args),
        Args::SVMFree(args) => svm::check_free_now(cx, args.svm_pointer),
        Args::CreateProgramWithSource(args) => programs::check_source(cx, args)?,
        Args::CreateProgramWithBinary(args) => programs::check_binaries(cx, args)?,
        Args::BuildProgram(args) => programs::check_build(cx, args.program)?,
        Args::CompileProgram(args) => programs::check_compile(cx, args)?,
        Args::GetKernelArgInfo(args) => {
            arguments::check_index(cx, args.kernel, args.arg_index)?;
        }
        Args::EnqueueMarker(args) if args.event.is_null() => cx.unreadable("event", 0),
        Args::EnqueueMarker(_) | Args::EnqueueBarrier(_) | Args::EnqueueWaitForEvents(_) => {
            return Ok(Some(Plan::default()));
        }
        _ if cx.call.function().can_create() => check_creation(cx, unseen)?,
        _ => {}
    }
    Ok(None)
}

fn check_creation(cx: &mut RuleContext<'_>, unseen: &UnseenObjects) -> Result<(), Stop> {
    if let Some(request) = BufferRequest::of(cx.call) {
        buffers::check(cx, &request);
    } else if let Some(request) = ImageRequest::of(cx.call) {
        images::check(cx, unseen, &request)?;
    } else if let Some(request) = QueueRequest::of(cx.call) {
        setup::check_queue(cx, &request);
    }
    Ok(())
}
