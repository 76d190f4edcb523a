//! Why the driver has refused a call whose arguments broke no rule.

use clmux_check_rules::Rule;
use clmux_kit::args::{
    Args, CreateContext, CreateContextFromType, CreateKernel, GetSupportedImageFormats, SVMAlloc,
    SetKernelArg,
};
use clmux_kit::cl::*;
use clmux_kit::{Call, Gives, ImageFormat, Kind, Meaning, Out, Outcome, Param, Role, Value, names};
use clmux_state::{ImageRequest, QueueRequest};

use super::context::{RuleContext, finding_about};
use super::memory::{flags, images};
use super::{build_failures, queries};
use crate::model::Tracked;
use crate::report::Finding;

/// The largest kernel argument whose size is found by trying.
const LARGEST_ARGUMENT: usize = 4096;

/// There is no finding where the failure is only an answer.
pub(super) fn explain(cx: &RuleContext<'_>, outcome: &Outcome) -> Option<Finding> {
    let status = outcome.status;
    // That is how NVIDIA's driver says that it has no such device.
    let lacks_type = status == CL_INVALID_DEVICE_TYPE
        && cx.call.number(Param::device_type) == Some(CL_DEVICE_TYPE_CUSTOM);
    if matches!(status, CL_DEVICE_NOT_FOUND | CL_PLATFORM_NOT_FOUND_KHR) || lacks_type {
        return None;
    }
    let explained = queries::explain(cx, status)
        .or_else(|| build_failures::explain(cx, outcome))
        .or_else(|| explain_by_status(cx, status))
        .or_else(|| explain_lack(cx, status));
    Some(explained.unwrap_or_else(|| unexplained(cx, status)))
}

fn unexplained(cx: &RuleContext<'_>, status: cl_int) -> Finding {
    let name = names::status(status).to_string();
    // Drivers also say these of what they lack, which is what a query is there to find out.
    let blames_program = name.starts_with("CL_INVALID_")
        && status != CL_INVALID_OPERATION
        && !cx.call.function().name().starts_with("clGet");
    let rule = if blames_program { Rule::CallRefused } else { Rule::CallFailed };
    let message = match status {
        CL_SUCCESS => "it returned NULL".into(),
        _ => format!("it failed with {name}"),
    };
    match cx.first(Kind::Kernel).or_else(|| cx.first(Kind::Mem)) {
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
        (CL_INVALID_ARG_SIZE, Args::SetKernelArg(args)) => {
            let kernel = cx.object(args.kernel)?;
            let name = kernel.data.kernel()?.signature.argument(args.arg_index as usize);
            let message = match accepted_size(cx, args) {
                Some(size) => {
                    format!("{name} takes {size} bytes, but {} were given", args.arg_size)
                }
                None => format!("{name} does not take {} bytes", args.arg_size),
            };
            finding_about(&kernel, Rule::ArgumentSize, message)
        }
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
            finding_about(&kernel, Rule::WorkGroupSize, message)
        }
        (CL_IMAGE_FORMAT_NOT_SUPPORTED | CL_INVALID_OPERATION, _)
            if status == CL_IMAGE_FORMAT_NOT_SUPPORTED || lacks_format(call) =>
        {
            let request = ImageRequest::of(call)?;
            let message = format!(
                "no device has images of {} for the flags {}",
                images::format_name(request.format?),
                flags::named(request.flags)
            );
            Finding::new(Rule::Unsupported, message)
        }
        (CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, _) => {
            let message = format!(
                "the driver has no such image of the format {}",
                images::format_name(ImageRequest::of(call)?.format?)
            );
            Finding::new(Rule::ImageFormat, message)
        }
        (CL_INVALID_QUEUE_PROPERTIES, _) => {
            let request = QueueRequest::of(call)?;
            let has = driver.info::<u64>(request.device, CL_DEVICE_QUEUE_PROPERTIES).ok()?;
            let lacks = request.flags & !has;
            if lacks == 0 {
                return None;
            }
            let lacks = names::flags(&names::QUEUE_FLAGS, lacks);
            Finding::new(Rule::Unsupported, format!("the device has no queues with {lacks}"))
        }
        (CL_INVALID_PROPERTY | CL_INVALID_VALUE, _) if let Some(finding) = odd_argument(call) => {
            finding
        }
        (CL_INVALID_VALUE, _) if call.number(Param::size) == Some(0) => {
            Finding::new(Rule::InvalidValue, "size is 0, which this driver refuses")
        }
        _ => return None,
    })
}

/// PoCL says `CL_INVALID_OPERATION` of a format that it lacks, so its list has the last word.
fn lacks_format(call: &Call) -> bool {
    let Some(ImageRequest { context, flags, format: Some(format), desc: Some(desc), .. }) =
        ImageRequest::of(call)
    else {
        return false;
    };
    let mut formats = vec![ImageFormat::default(); 1024];
    let listing = call.driver().call(GetSupportedImageFormats {
        context,
        flags,
        image_type: desc.image_type,
        num_entries: formats.len() as u32,
        image_formats: formats[..].as_mut().into(),
        num_image_formats: Out::NULL,
    });
    listing.length() > 0 && !formats.contains(&format)
}

/// Flags or properties that an extension might have defined, had the driver taken them.
fn odd_argument(call: &Call) -> Option<Finding> {
    for &(name, meaning) in call.function().params() {
        match (meaning, call.value(name, None)) {
            (Meaning::Flags(known), Some(Value::Flags(_, flags))) => {
                let flags = names::flags(known, flags).to_string();
                if flags.contains("0x") {
                    let message =
                        format!("{name} is {flags}, which has bits that the driver does not know");
                    return Some(Finding::new(Rule::InvalidFlags, message));
                }
            }
            (_, Some(Value::Properties(pairs))) if !pairs.is_empty() => {
                let pairs = Vec::from_iter(pairs.iter().map(|&[name, value]| {
                    format!("{} = {}", names::enumerant(name), names::enumerant(value))
                }));
                let message =
                    format!("the driver refuses a name or a value among {}", pairs.join(", "));
                return Some(Finding::new(Rule::InvalidProperty, message));
            }
            _ => {}
        }
    }
    None
}

/// A feature that none of the context's devices has.
fn explain_lack(cx: &RuleContext<'_>, status: cl_int) -> Option<Finding> {
    let (function, driver) = (cx.call.function(), cx.call.driver());
    if status != CL_INVALID_OPERATION && function.gives() != Gives::Object(Kind::Svm) {
        return None;
    }
    let devices = cx.devices().ok()?;
    let has = |query, bits| {
        devices
            .iter()
            .any(|limits| driver.info::<u64>(limits.device, query).unwrap_or(0) & bits != 0)
    };
    let is_about = |word| function.name().contains(word);
    let wants = |flag| cx.call.get::<SVMAlloc>().is_some_and(|args| args.flags & flag != 0);
    let lacked = [
        (is_about("Image") || is_about("Sampler"), CL_DEVICE_IMAGE_SUPPORT, 1, "images"),
        (is_about("Pipe"), CL_DEVICE_PIPE_SUPPORT, 1, "pipes"),
        (
            is_about("Native"),
            CL_DEVICE_EXECUTION_CAPABILITIES,
            CL_EXEC_NATIVE_KERNEL,
            "native kernels",
        ),
        (is_about("SVM"), CL_DEVICE_SVM_CAPABILITIES, u64::MAX, "shared virtual memory"),
        (
            wants(CL_MEM_SVM_FINE_GRAIN_BUFFER),
            CL_DEVICE_SVM_CAPABILITIES,
            CL_DEVICE_SVM_FINE_GRAIN_BUFFER,
            "fine-grained shared virtual memory",
        ),
        (
            wants(CL_MEM_SVM_ATOMICS),
            CL_DEVICE_SVM_CAPABILITIES,
            CL_DEVICE_SVM_ATOMICS,
            "atomics in shared virtual memory",
        ),
    ];
    let (.., feature) =
        lacked.into_iter().find(|&(is_needed, query, bits, _)| is_needed && !has(query, bits))?;
    Some(Finding::new(Rule::Unsupported, format!("no device of the context has {feature}")))
}

/// The size of a structure is known only to the driver, so a kernel of the layer's own tries each.
fn accepted_size(cx: &RuleContext<'_>, args: SetKernelArg<'_>) -> Option<usize> {
    let driver = cx.call.driver();
    let name = std::ffi::CString::new(driver.info_text(args.kernel, CL_KERNEL_FUNCTION_NAME).ok()?)
        .ok()?;
    let program = driver.info(args.kernel, CL_KERNEL_PROGRAM).ok()?;
    let kernel =
        driver.create(CreateKernel { program, kernel_name: name.as_c_str().into() }).ok()?;
    (1..=LARGEST_ARGUMENT).find(|&size| {
        driver.clear_argument(*kernel, args.arg_index, size) != Err(CL_INVALID_ARG_SIZE)
    })
}
