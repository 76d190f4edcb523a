//! The `clGet…Info` functions.

use clmux_check_rules::Rule;
use clmux_kit::args::{Args, GetEventProfilingInfo};
use clmux_kit::cl::*;
use clmux_kit::text::counted;
use clmux_kit::{Call, Event, Function, Kind, Outcome, names};

use super::context::RuleContext;
use crate::order::Command;
use crate::report::Finding;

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
pub(super) fn check_answer(
    cx: &RuleContext<'_>,
    outcome: &Outcome,
    is_past: impl Fn(&Command) -> bool,
) -> Option<Finding> {
    prefix(cx.call.function())?;
    too_small(cx.call, outcome.length()).or_else(|| {
        let event = cx.call.get::<GetEventProfilingInfo<'_>>()?.event;
        let status = cx.call.driver().event_status(event).ok()?;
        // rusticl may let a wait return just before it sets the status.
        let is_early = status > CL_COMPLETE && !is_past(cx.object(event)?.data.command()?);
        is_early.then(|| without_times(cx, event, status))?
    })
}

fn without_times(cx: &RuleContext<'_>, event: Event, status: cl_int) -> Option<Finding> {
    // It may have ended since the call.
    let state = if status < CL_COMPLETE { "has failed" } else { "had not ended yet" };
    let event = cx.object(event)?;
    let mut finding = Finding::new(Rule::Profiling, format!("the command of {event} {state}"));
    finding.about(&event);
    Some(finding)
}

fn too_small(call: &Call, needed: usize) -> Option<Finding> {
    let (room, name) =
        (call.number("param_value_size")?, names::enumerant(call.number("param_name")?));
    (call.number("param_value")? != 0 && room < needed as u64).then(|| {
        Finding::new(
            Rule::QuerySize,
            format!("the answer to {name} takes {needed} bytes, but param_value_size is {room}"),
        )
    })
}

pub(super) fn explain(cx: &mut RuleContext<'_>, status: cl_int) -> Option<()> {
    let call = cx.call;
    let (prefix, number) = (prefix(call.function())?, call.number("param_name")?);
    let name = names::enumerant(number).to_string();
    match (status, call.args()) {
        (CL_PROFILING_INFO_NOT_AVAILABLE, Args::GetEventProfilingInfo(args)) => {
            let status = call.driver().event_status(args.event).ok()?;
            cx.findings.push(without_times(cx, args.event, status)?);
        }
        (CL_KERNEL_ARG_INFO_NOT_AVAILABLE, _) => {
            let kernel = cx.first(Kind::Kernel)?;
            cx.flag(
                Rule::QueryUnknown,
                format!("{name} needs a program built from source with -cl-kernel-arg-info"),
            )
            .about(&kernel);
        }
        (CL_INVALID_COMMAND_QUEUE, _) if number == u64::from(CL_QUEUE_SIZE) => {
            cx.flag(Rule::QueryUnknown, "only a queue on the device has a CL_QUEUE_SIZE");
        }
        (CL_INVALID_DEVICE, _) if call.number("device") == Some(0) => {
            cx.flag(Rule::InvalidHandle, "device is NULL, but the kernel has several devices");
        }
        (CL_INVALID_MEM_OBJECT, Args::GetImageInfo(_) | Args::GetPipeInfo(_)) => {
            let object = cx.first(Kind::Mem)?;
            cx.flag(
                Rule::WrongKind,
                format!("{object} is {}, which has no {name}", object.data.memory()?.noun()),
            )
            .about(&object);
        }
        (CL_INVALID_VALUE, _) => {
            // Extensions name their queries as they like.
            let is_core = number < CL_GL_OBJECT_BUFFER.into() && name.starts_with("CL_");
            if is_core && !name.starts_with(prefix) {
                cx.flag(Rule::InvalidValue, format!("{name} is not a query of this function"));
            } else if call.number("param_value") == Some(0) {
                cx.flag(Rule::QueryUnknown, format!("the driver has no answer to {name} here"));
            } else if !is_core {
                // To ask again would likely fail again, and drivers tell the program of each failure.
                let room = counted(call.number("param_value_size")?, "byte");
                let message =
                    format!("the driver has no answer to {name} here, or none that fits in {room}");
                cx.flag(Rule::QueryUnknown, message);
            } else if let Ok(answer) = call.whole_answer()
                && let Some(finding) = too_small(call, answer.len())
            {
                cx.findings.push(finding);
            } else {
                cx.flag(Rule::QueryUnknown, format!("the driver has no answer to {name} here"));
            }
        }
        _ => return None,
    }
    Some(())
}
