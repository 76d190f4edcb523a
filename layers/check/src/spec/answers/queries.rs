//! The `clGet…Info` functions.

use clmux_check_rules::Rule;
use clmux_kit::args::{Args, GetEventProfilingInfo};
use clmux_kit::cl::*;
use clmux_kit::text::counted;
use clmux_kit::{Call, Function, Kind, Outcome, Param, names};

use crate::model::Tracked;
use crate::order::Command;
use crate::report::Finding;
use crate::spec::context::{RuleContext, finding_about};

/// How the names of a function's queries begin.
fn prefix(function: Function) -> Option<&'static str> {
    use Function::*;
    Some(match function {
        clGetPlatformInfo => "CL_PLATFORM_",
        clGetDeviceInfo => "CL_D",
        clGetContextInfo => "CL_CONTEXT_",
        clGetCommandQueueInfo => "CL_QUEUE_",
        clGetMemObjectInfo => "CL_MEM_",
        clGetImageInfo => "CL_IMAGE_",
        clGetPipeInfo => "CL_PIPE_",
        clGetSamplerInfo => "CL_SAMPLER_",
        clGetProgramInfo | clGetProgramBuildInfo => "CL_PROGRAM_",
        clGetKernelInfo | clGetKernelWorkGroupInfo | clGetKernelSubGroupInfo => "CL_KERNEL_",
        clGetKernelArgInfo => "CL_KERNEL_ARG_",
        clGetEventInfo => "CL_EVENT_",
        clGetEventProfilingInfo => "CL_PROFILING_",
        _ => return None,
    })
}

/// A driver may cut an answer short, or give times that it does not have, and call that success.
pub(in crate::spec) fn check_answer(
    cx: &RuleContext<'_>,
    outcome: &Outcome,
    is_past: impl Fn(&Command) -> bool,
) -> Option<Finding> {
    prefix(cx.call.function())?;
    if let Some(finding) = too_small(cx.call, outcome.length()) {
        return Some(finding);
    }
    // rusticl may let a wait return just before it sets the status.
    if let Some(args) = cx.call.get::<GetEventProfilingInfo<'_>>()
        && let Ok(status) = cx.call.driver().event_status(args.event)
        && status > CL_COMPLETE
        && let Some(event) = cx.object(args.event)
        && !is_awaited(&event, is_past)
    {
        return Some(without_times(&event, status));
    }
    None
}

/// Whether the program knows that its command has ended, or may know.
fn is_awaited(event: &Tracked, is_past: impl Fn(&Command) -> bool) -> bool {
    event.data.own.command().is_none_or(|command| is_past(command))
}

fn without_times(event: &Tracked, status: cl_int) -> Finding {
    let (rule, state) = match status {
        ..CL_COMPLETE => (Rule::Profiling, "has failed"),
        // It has ended since the call, or else the driver does not time such commands.
        CL_COMPLETE => (Rule::CallFailed, "has ended by now, but the driver had no times for it"),
        _ => (Rule::Profiling, "had not ended yet"),
    };
    finding_about(event, rule, format!("the command of {event} {state}"))
}

fn too_small(call: &Call, needed: usize) -> Option<Finding> {
    let room = call.number(Param::param_value_size)?;
    if call.number(Param::param_value)? == 0 || room >= needed as u64 {
        return None;
    }
    let name = names::enumerant(call.number(Param::param_name)?);
    let message =
        format!("the answer to {name} takes {needed} bytes, but param_value_size is {room}");
    Some(Finding::new(Rule::QuerySize, message))
}

/// Why the driver has refused a query.
pub(super) fn explain(
    cx: &RuleContext<'_>,
    status: cl_int,
    is_past: impl Fn(&Command) -> bool,
) -> Option<Finding> {
    let call = cx.call;
    let (prefix, number) = (prefix(call.function())?, call.number(Param::param_name)?);
    let name = names::enumerant(number).to_string();
    Some(match (status, call.args()) {
        (CL_PROFILING_INFO_NOT_AVAILABLE, Args::GetEventProfilingInfo(args)) => {
            let event = cx.object(args.event)?;
            match call.driver().event_status(args.event).ok()? {
                // The driver's wait has returned before it set the status.
                1.. if is_awaited(&event, is_past) => without_times(&event, CL_COMPLETE),
                status => without_times(&event, status),
            }
        }
        (CL_KERNEL_ARG_INFO_NOT_AVAILABLE, _) => {
            let message =
                format!("{name} needs a program built from source with -cl-kernel-arg-info");
            finding_about(&cx.first(Kind::Kernel)?, Rule::QueryUnknown, message)
        }
        (CL_INVALID_COMMAND_QUEUE, _) if number == u64::from(CL_QUEUE_SIZE) => {
            Finding::new(Rule::QueryUnknown, "only a queue on the device has a CL_QUEUE_SIZE")
        }
        (CL_INVALID_DEVICE, _)
            if call.number(Param::device) == Some(0)
                && cx.devices().is_ok_and(|all| all.len() > 1) =>
        {
            Finding::new(Rule::InvalidHandle, "device is NULL, but the kernel has several devices")
        }
        (CL_INVALID_MEM_OBJECT, Args::GetImageInfo(_) | Args::GetPipeInfo(_)) => {
            let object = cx.first(Kind::Mem)?;
            let memory = object.data.memory()?;
            if memory.image().is_some() && call.function() == Function::clGetImageInfo {
                return None;
            }
            let message = format!("{object} is {}, which has no {name}", memory.noun());
            finding_about(&object, Rule::WrongKind, message)
        }
        (CL_INVALID_VALUE, _) => {
            // Extensions name their queries as they like.
            let is_core = number < CL_GL_OBJECT_BUFFER.into() && name.starts_with("CL_");
            let no_answer = format!("the driver has no answer to {name} here");
            if is_core && !name.starts_with(prefix) {
                Finding::new(Rule::InvalidValue, format!("{name} is not a query of this function"))
            } else if call.number(Param::param_value) == Some(0) {
                Finding::new(Rule::QueryUnknown, no_answer)
            } else if !is_core {
                // To ask again would likely fail again, and drivers tell the program of each failure.
                let room = counted(call.number(Param::param_value_size)?, "byte");
                Finding::new(
                    Rule::QueryUnknown,
                    format!("{no_answer}, or none that fits in {room}"),
                )
            } else if let Ok(size) = call.answer_size()
                && let Some(finding) = too_small(call, size)
            {
                finding
            } else {
                Finding::new(Rule::QueryUnknown, no_answer)
            }
        }
        _ => return None,
    })
}
