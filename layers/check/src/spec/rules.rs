//! Which conditions each function has.

use clmux_check_rules::Rule;
use clmux_kit::args::Args;
use clmux_kit::cl::*;
use clmux_kit::{Function, Meaning, Value, names};

use super::context::RuleContext;
use super::handles;
use super::kernels::{arguments, launches};
use super::memory::{buffers, images, svm, transfers};
use super::plan::Plan;
use super::unseen::UnseenObjects;
use super::{programs, setup};
use crate::model::{BufferRequest, ImageRequest, QueueRequest};

/// Looks at a call before the driver does. For a command it gives the plan, if that is known.
pub(crate) fn examine(cx: &mut RuleContext<'_>, unseen: &UnseenObjects) -> Option<Plan> {
    handles::check_all(cx, unseen);
    if cx.refusal.is_some() {
        return None;
    }
    let call = cx.call;
    if call.function().is_command() {
        return check_command(cx);
    }
    check_by_parameters(cx);
    match call.args() {
        Args::SetKernelArg(args) => arguments::check(cx, unseen, args),
        Args::SetKernelArgSVMPointer(args) => arguments::check_pointer(cx, args),
        Args::SetKernelExecInfo(args) => svm::check_exec_info(cx, args),
        Args::GetDeviceIDs(args) => setup::check_device_type(cx, args.device_type),
        Args::CreateContext(args) => setup::check_context(cx, args.properties, None),
        Args::CreateContextFromType(args) => {
            setup::check_context(cx, args.properties, Some(args.device_type))
        }
        Args::CreateSampler(args) => setup::check_sampler(cx, args),
        Args::SetUserEventStatus(args) => setup::check_user_event(cx, args),
        Args::SetEventCallback(args) => setup::check_event_callback(cx, args),
        Args::GetEventProfilingInfo(args) => setup::check_profiling(cx, args.event),
        Args::CreateSubBuffer(args) => buffers::check_sub_buffer(cx, args),
        Args::CreatePipe(args) => buffers::check_pipe(cx, args),
        Args::SVMAlloc(args) => svm::check_allocation(cx, args),
        Args::SVMFree(args) => svm::check_free(cx, "svm_pointer", args.svm_pointer),
        Args::CreateProgramWithSource(args) => programs::check_source(cx, args),
        Args::CreateProgramWithBinary(args) => programs::check_binaries(cx, args),
        Args::BuildProgram(_) | Args::CompileProgram(_) => programs::check_build(cx),
        Args::GetKernelArgInfo(args) => {
            arguments::check_index(cx, args.kernel, args.arg_index).map(drop)
        }
        Args::EnqueueMarker(args) if args.event.is_null() => {
            cx.unreadable("event", 0);
            None
        }
        Args::EnqueueMarker(_) | Args::EnqueueBarrier(_) | Args::EnqueueWaitForEvents(_) => {
            return Some(Plan::default());
        }
        _ => check_creation(cx, unseen),
    };
    None
}

fn check_creation(cx: &mut RuleContext<'_>, unseen: &UnseenObjects) -> Option<()> {
    if !cx.call.function().can_create() {
        None
    } else if let Some(request) = BufferRequest::of(cx.call) {
        buffers::check(cx, &request)
    } else if let Some(request) = ImageRequest::of(cx.call) {
        images::check(cx, unseen, &request)
    } else {
        setup::check_queue(cx, &QueueRequest::of(cx.call)?)
    }
}

fn check_command(cx: &mut RuleContext<'_>) -> Option<Plan> {
    let call = cx.call;
    match call.args() {
        Args::EnqueueNDRangeKernel(args) => launches::check(cx, Some(args)),
        Args::EnqueueTask(_) => launches::check(cx, None),
        Args::EnqueueNativeKernel(args) => launches::check_native(cx, args),
        Args::EnqueueMarkerWithWaitList(_) | Args::EnqueueBarrierWithWaitList(_) => {
            Some(Plan::default())
        }
        Args::EnqueueMigrateMemObjects(args) => {
            buffers::check_migration(cx, args.num_mem_objects, args.flags)
        }
        Args::EnqueueSVMMigrateMem(args) => svm::check_migration(cx, args),
        Args::EnqueueSVMMemcpy(args) => svm::check_copy(cx, args),
        Args::EnqueueSVMMemFill(args) => svm::check_fill(cx, args),
        Args::EnqueueSVMMap(args) => svm::check_map(cx, args),
        Args::EnqueueSVMUnmap(args) => svm::check_unmap(cx, args),
        Args::EnqueueSVMFree(args) => svm::check_frees(cx, args),
        args => transfers::check(cx, args),
    }
}

/// The conditions that many functions have alike.
fn check_by_parameters(cx: &mut RuleContext<'_>) {
    use Function::*;
    let (call, function) = (cx.call, cx.call.function());
    let required = match function {
        clCreateContext | clCreateProgramWithBinary | clCreateProgramWithBuiltInKernels => {
            "num_devices"
        }
        clWaitForEvents | clEnqueueWaitForEvents => "num_events",
        clCreateProgramWithSource => "count",
        clCreateProgramWithIL => "length",
        clLinkProgram => "num_input_programs",
        _ => "",
    };
    if call.number(required) == Some(0) {
        cx.flag(Rule::InvalidValue, format!("{required} is 0"));
    }
    let sets_callback = matches!(
        function,
        clSetEventCallback
            | clSetMemObjectDestructorCallback
            | clSetContextDestructorCallback
            | clSetProgramReleaseCallback
    );
    if call.number("pfn_notify") == Some(0) {
        if sets_callback {
            cx.unreadable("pfn_notify", 0);
        } else if call.number("user_data").is_some_and(|data| data != 0) {
            cx.flag(Rule::BadPointer, "user_data is given, but pfn_notify is NULL");
        }
    }
    let list = match function {
        clGetPlatformIDs => "platforms",
        clGetDeviceIDs => "devices",
        clGetSupportedImageFormats => "image_formats",
        _ => "",
    };
    if call.number(list).is_some_and(|list| list != 0) && call.number("num_entries") == Some(0) {
        cx.flag(Rule::BadPointer, format!("num_entries is 0, but {list} is not NULL"));
    } else if call.number(list) == Some(0)
        && call.number(&format!("num_{list}")) == Some(0)
        && function != clGetSupportedImageFormats
    {
        cx.flag(Rule::BadPointer, format!("{list} and num_{list} are both NULL"));
    }
    for &(name, meaning) in function.params() {
        match (meaning, name) {
            (Meaning::Text, "kernel_name" | "kernel_names") | (Meaning::In(..), "il")
                if call.number(name) == Some(0) =>
            {
                cx.unreadable(name, 0)
            }
            (Meaning::Properties(_), _) if !function.is_fetched() => check_property_names(cx, name),
            _ => {}
        }
    }
    if function.params().iter().any(|param| matches!(param.0, "device" | "device_list")) {
        setup::check_devices_belong(cx);
    }
}

fn check_property_names(cx: &mut RuleContext<'_>, parameter: &str) {
    match cx.call.value(parameter, None) {
        Some(Value::Properties(pairs)) => {
            let mut names = pairs.iter().map(|pair| pair[0]).enumerate();
            // Some extensions have lists within the list, which make the pairs unreliable.
            let is_core = |name| {
                name < CL_GL_CONTEXT_KHR as u64 && names::ENUMERANTS.of(name as i64).is_some()
            };
            let repeated = names.find(|&(index, name)| {
                is_core(name) && pairs[..index].iter().any(|pair| pair[0] == name)
            });
            if let Some((_, name)) = repeated {
                cx.flag(
                    Rule::InvalidProperty,
                    format!("{parameter} has {} twice", names::enumerant(name)),
                );
            }
        }
        Some(Value::Address(address)) if !address.is_null() => {
            cx.unreadable(parameter, address.address())
        }
        _ => {}
    }
}
