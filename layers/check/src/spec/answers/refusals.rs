//! Why the driver has refused a call whose arguments broke no rule.

use clmux_check_rules::Rule;
use clmux_kit::args::{Args, CreateContext, CreateContextFromType, SetKernelArg};
use clmux_kit::cl::*;
use clmux_kit::{Call, Kind, Meaning, Outcome, Param, Role, Value, names};
use clmux_state::{Passing, records_command};

use super::{builds, lacks, queries};
use crate::model::Tracked;
use crate::order::Command;
use crate::report::Finding;
use crate::spec::context::{RuleContext, finding_about};
use crate::spec::handles;
use crate::spec::kernels::trials;

/// There is no finding where the failure is only an answer.
pub(in crate::spec) fn explain(
    cx: &RuleContext<'_>,
    outcome: &Outcome,
    is_past: impl Fn(&Command) -> bool,
) -> Option<Finding> {
    let status = outcome.status;
    // That is how NVIDIA's driver says that it has no such device.
    let lacks_type = status == CL_INVALID_DEVICE_TYPE
        && cx.call.number(Param::device_type) == Some(CL_DEVICE_TYPE_CUSTOM);
    if matches!(status, CL_DEVICE_NOT_FOUND | CL_PLATFORM_NOT_FOUND_KHR) || lacks_type {
        return None;
    }
    let explained = queries::explain(cx, status, is_past)
        .or_else(|| builds::explain(cx, outcome))
        .or_else(|| lacks::explain(cx, status))
        .or_else(|| explain_by_status(cx, status))
        .or_else(|| missing_handle(cx.call, status));
    Some(explained.unwrap_or_else(|| unexplained(cx, status)))
}

fn unexplained(cx: &RuleContext<'_>, status: cl_int) -> Finding {
    let name = names::status(status).to_string();
    // Drivers also say these of what they lack, which is what a query is there to find out.
    let blames_argument = name.starts_with("CL_INVALID_")
        && status != CL_INVALID_OPERATION
        && !cx.call.function().name().starts_with("clGet");
    let rule = if blames_argument { Rule::CallRefused } else { Rule::CallFailed };
    let message = match status {
        CL_SUCCESS => "it returned NULL".into(),
        _ => format!("it failed with {name}"),
    };
    match [Kind::Kernel, Kind::Mem, Kind::CommandBuffer].into_iter().find_map(|kind| cx.first(kind))
    {
        Some(object) => finding_about(&object, rule, message),
        None => Finding::new(rule, message),
    }
}

fn explain_by_status(cx: &RuleContext<'_>, status: cl_int) -> Option<Finding> {
    let (call, driver) = (cx.call, cx.call.driver());
    Some(match (status, call.args()) {
        // Much clean-up code counts on this, as it does on `free(NULL)`.
        _ if matches!(call.function().role(), Role::Release(..)) && cx.given.is_empty() => {
            let (parameter, _) = call.function().params().first()?;
            Finding::new(Rule::NullRelease, format!("{parameter} is NULL"))
        }
        (
            CL_INVALID_PLATFORM,
            Args::CreateContext(CreateContext { properties, .. })
            | Args::CreateContextFromType(CreateContextFromType { properties, .. }),
        ) if properties.pairs()?.contains(&[CL_CONTEXT_PLATFORM as usize, 0]) => {
            Finding::new(Rule::InvalidHandle, "CL_CONTEXT_PLATFORM is NULL")
        }
        (CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, _) => {
            let status_of = |event: &Tracked| driver.event_status(event.handle.cast()).unwrap_or(0);
            let (event, status) =
                cx.all(Kind::Event).map(|it| (it, status_of(it))).find(|it| it.1 < 0)?;
            let message = format!("{event} has ended with {}", names::status(status));
            finding_about(event, Rule::EventFailed, message)
        }
        (CL_INVALID_ARG_SIZE, Args::SetKernelArg(args)) => argument_size(cx, args)?,
        (CL_INVALID_WORK_GROUP_SIZE, Args::EnqueueNDRangeKernel(args))
            if args.local_work_size.is_null() =>
        {
            let (kernel, queue) = (cx.object(args.kernel)?, cx.first(Kind::Queue)?);
            let signature = &kernel.data.kernel()?.signature;
            let required = signature.groups_on(queue.data.queue()?.device.device)?.required?;
            let message = format!(
                "local_work_size is NULL, but {} has reqd_work_group_size {required:?}",
                signature.name
            );
            // The later versions have the driver take the kernel's size.
            let rule = if cx.is_before([2, 0]) { Rule::WorkGroupSize } else { Rule::CallRefused };
            finding_about(&kernel, rule, message)
        }
        (CL_INVALID_PROPERTY | CL_INVALID_VALUE, _) if let Some(finding) = odd_argument(call) => {
            finding
        }
        (CL_INVALID_VALUE, _) if call.number(Param::size) == Some(0) => {
            Finding::new(Rule::CallRefused, "size is 0, which this driver refuses")
        }
        _ => return None,
    })
}

/// A handle that only some calls can do without.
fn missing_handle(call: &Call, status: cl_int) -> Option<Finding> {
    let function = call.function();
    function.params().iter().find_map(|&(name, meaning)| {
        let Meaning::Handle(kind) = meaning else { return None };
        let is_optional = matches!(kind, Kind::Platform | Kind::Device)
            || kind == Kind::Queue && records_command(function);
        let is_missing =
            !is_optional && status == handles::status_for(kind) && call.number(name) == Some(0);
        is_missing.then(|| Finding::new(Rule::InvalidHandle, handles::is_null(name, kind)))
    })
}

/// Only the driver knows the size of a structure, or of an argument that it does not describe.
fn argument_size(cx: &RuleContext<'_>, args: SetKernelArg<'_>) -> Option<Finding> {
    let (kernel, index) = (cx.object(args.kernel)?, args.arg_index as usize);
    let signature = &kernel.data.kernel()?.signature;
    let may_be_no_local_memory =
        args.arg_size == 0 && args.arg_value.is_null() && !cx.is_before([3, 1]);
    if may_be_no_local_memory
        || !matches!(signature.passing(index), None | Some(Passing::Value { size: None }))
    {
        return None;
    }
    let (name, given) = (signature.argument(index), args.arg_size);
    let message = match trials::only_size(cx.call.driver(), &kernel, args.arg_index) {
        Some(size) if size != given => format!("{name} takes {size} bytes, but {given} were given"),
        _ => format!("{name} does not take {given} bytes"),
    };
    Some(finding_about(&kernel, Rule::ArgumentSize, message))
}

/// Flags or properties that an extension might have defined, had the driver taken them.
fn odd_argument(call: &Call) -> Option<Finding> {
    for &(name, meaning) in call.function().params() {
        match (meaning, call.value(name, None)) {
            (Meaning::Flags(known), Some(Value::Flags(_, flags))) => {
                let flags = names::flags(known, flags).to_string();
                if flags.contains("0x") {
                    let message =
                        format!("{name} is {flags}, and the driver may not know all of those bits");
                    return Some(Finding::new(Rule::CallRefused, message));
                }
            }
            (_, Some(Value::Properties(pairs))) if !pairs.is_empty() => {
                let pairs = Vec::from_iter(pairs.iter().map(|&[name, value]| {
                    format!("{} = {}", names::enumerant(name), names::enumerant(value))
                }));
                let message = format!(
                    "the driver refuses the call, which has the properties {}",
                    pairs.join(", ")
                );
                return Some(Finding::new(Rule::CallRefused, message));
            }
            _ => {}
        }
    }
    None
}
