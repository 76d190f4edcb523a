//! Why the driver has refused a call whose arguments broke no rule.

use clmux_check_rules::Rule;
use clmux_kit::args::{
    Args, CreateContext, CreateContextFromType, CreateKernel, GetSupportedImageFormats,
    SetKernelArg,
};
use clmux_kit::cl::*;
use clmux_kit::{
    Event, Function, Gives, ImageFormat, Kind, Meaning, Out, Outcome, Role, Value, names,
};

use super::context::RuleContext;
use super::memory::{flags, images};
use super::{programs, queries};
use crate::model::{ImageRequest, QueueRequest};

/// The largest kernel argument whose size is found by trying.
const LARGEST_ARGUMENT: usize = 4096;

/// Adds a finding, unless the failure is only an answer.
pub(super) fn explain(cx: &mut RuleContext<'_>, outcome: &Outcome) {
    let (status, function) = (outcome.status, cx.call.function());
    // That is how NVIDIA's driver says that it has no such device.
    let lacks_type = status == CL_INVALID_DEVICE_TYPE
        && cx.call.number("device_type") == Some(CL_DEVICE_TYPE_CUSTOM);
    if matches!(status, CL_DEVICE_NOT_FOUND | CL_PLATFORM_NOT_FOUND_KHR) || lacks_type {
        return;
    }
    let explained = queries::explain(cx, status)
        .or_else(|| programs::explain(cx, outcome))
        .or_else(|| explain_by_status(cx, status))
        .or_else(|| explain_lack(cx, status));
    if explained.is_none() {
        let name = names::status(status).to_string();
        // Drivers also say these of what they lack, which is what a query is there to find out.
        let blames_program = name.starts_with("CL_INVALID_")
            && status != CL_INVALID_OPERATION
            && !function.name().starts_with("clGet");
        let rule = if blames_program { Rule::CallRefused } else { Rule::CallFailed };
        let message = if status == CL_SUCCESS {
            "it returned NULL".into()
        } else {
            format!("it failed with {name}")
        };
        let first = cx.first(Kind::Kernel).or_else(|| cx.first(Kind::Mem));
        let finding = cx.flag(rule, message);
        first.inspect(|object| _ = finding.about(object));
    }
}

fn explain_by_status(cx: &mut RuleContext<'_>, status: cl_int) -> Option<()> {
    let (call, driver) = (cx.call, cx.call.driver());
    match (status, call.args()) {
        // Much clean-up code counts on this, as it does on `free(NULL)`.
        _ if matches!(call.function().role(), Role::Release(..)) && cx.given.is_empty() => {
            cx.flag(Rule::NullRelease, format!("{} is NULL", call.function().params().first()?.0));
        }
        (
            CL_INVALID_PLATFORM,
            Args::CreateContext(CreateContext { properties, .. })
            | Args::CreateContextFromType(CreateContextFromType { properties, .. }),
        ) if properties.pairs()?.contains(&[CL_CONTEXT_PLATFORM as usize, 0]) => {
            cx.flag(Rule::InvalidHandle, "CL_CONTEXT_PLATFORM is NULL");
        }
        (CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, _) => {
            let events = cx
                .given
                .iter()
                .filter(|given| given.kind == Kind::Event)
                .filter_map(|given| given.object.clone());
            let status_of = |event: Event| driver.event_status(event).unwrap_or(0);
            let (event, status) = events
                .map(|event| (event.clone(), status_of(event.handle.cast())))
                .find(|it| it.1 < 0)?;
            cx.flag(Rule::EventFailed, format!("{event} has ended with {}", names::status(status)))
                .about(&event);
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
            cx.flag(Rule::ArgumentSize, message).about(&kernel);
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
            cx.flag(Rule::WorkGroupSize, message).about(&kernel);
        }
        (CL_IMAGE_FORMAT_NOT_SUPPORTED | CL_INVALID_OPERATION, _)
            if status == CL_IMAGE_FORMAT_NOT_SUPPORTED || lacks_format(cx) == Some(true) =>
        {
            let request = ImageRequest::of(call)?;
            let message = format!(
                "no device has images of {} for the flags {}",
                images::format_name(request.format?),
                flags::named(request.flags)
            );
            cx.flag(Rule::Unsupported, message);
        }
        (CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, _) => {
            let message = format!(
                "the driver has no such image of the format {}",
                images::format_name(ImageRequest::of(call)?.format?)
            );
            cx.flag(Rule::ImageFormat, message);
        }
        (CL_INVALID_QUEUE_PROPERTIES, _) => {
            let request = QueueRequest::of(call)?;
            let has = driver.info::<u64>(request.device, CL_DEVICE_QUEUE_PROPERTIES).ok()?;
            let lacks = Some(request.flags & !has).filter(|&lacks| lacks != 0)?;
            cx.flag(
                Rule::Unsupported,
                format!(
                    "the device has no queues with {}",
                    names::flags(&names::QUEUE_FLAGS, lacks)
                ),
            );
        }
        (CL_INVALID_PROPERTY | CL_INVALID_VALUE, _) if has_odd_arguments(cx).is_some() => {}
        (CL_INVALID_VALUE, _) if call.number("size") == Some(0) => {
            _ = cx.flag(Rule::InvalidValue, "size is 0, which this driver refuses")
        }
        _ => return None,
    }
    Some(())
}

/// PoCL says `CL_INVALID_OPERATION` of a format that it lacks, so its list has the last word.
fn lacks_format(cx: &RuleContext<'_>) -> Option<bool> {
    let request = ImageRequest::of(cx.call)?;
    let mut formats = vec![ImageFormat::default(); 1024];
    let listing = cx.call.driver().call(GetSupportedImageFormats {
        context: request.context,
        flags: request.flags,
        image_type: request.desc?.image_type,
        num_entries: formats.len() as u32,
        image_formats: formats[..].as_mut().into(),
        num_image_formats: Out::NULL,
    });
    Some(listing.length() > 0 && !formats.contains(&request.format?))
}

/// Flags or properties that an extension might have defined, had the driver taken them.
fn has_odd_arguments(cx: &mut RuleContext<'_>) -> Option<()> {
    let call = cx.call;
    for &(name, meaning) in call.function().params() {
        match (meaning, call.value(name, None)) {
            (Meaning::Flags(known), Some(Value::Flags(_, flags)))
                if names::flags(known, flags).to_string().contains("0x") =>
            {
                cx.flag(
                    Rule::InvalidFlags,
                    format!(
                        "{name} is {}, which has bits that the driver does not know",
                        names::flags(known, flags)
                    ),
                );
                return Some(());
            }
            (_, Some(Value::Properties(pairs))) if !pairs.is_empty() => {
                let pairs = Vec::from_iter(pairs.iter().map(|&[name, value]| {
                    format!("{} = {}", names::enumerant(name), names::enumerant(value))
                }));
                cx.flag(
                    Rule::InvalidProperty,
                    format!("the driver refuses a name or a value among {}", pairs.join(", ")),
                );
                return Some(());
            }
            _ => {}
        }
    }
    None
}

/// A feature that none of the context's devices has.
fn explain_lack(cx: &mut RuleContext<'_>, status: cl_int) -> Option<()> {
    let (function, driver) = (cx.call.function(), cx.call.driver());
    let devices = cx.devices().filter(|_| {
        status == CL_INVALID_OPERATION || function.gives() == Gives::Object(Kind::Svm)
    })?;
    let has = |query, bits| {
        devices
            .iter()
            .any(|limits| driver.info::<u64>(limits.device, query).unwrap_or(0) & bits != 0)
    };
    let is_about = |word| function.name().contains(word);
    let wants = |flag| {
        function == Function::clSVMAlloc
            && cx.call.number("flags").is_some_and(|flags| flags & flag != 0)
    };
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
    cx.flag(Rule::Unsupported, format!("no device of the context has {feature}"));
    Some(())
}

/// The size of a structure is known only to the driver, so a kernel of the layer's own tries each.
fn accepted_size(cx: &RuleContext<'_>, args: SetKernelArg<'_>) -> Option<usize> {
    let driver = cx.call.driver();
    let name = std::ffi::CString::new(driver.info_text(args.kernel, CL_KERNEL_FUNCTION_NAME).ok()?)
        .ok()?;
    let program = driver.info(args.kernel, CL_KERNEL_PROGRAM).ok()?;
    let kernel = driver.adopt(
        driver.call(CreateKernel { program, kernel_name: name.as_c_str().into() }).object().ok()?,
    );
    let zeros = vec![0; LARGEST_ARGUMENT];
    (1..=LARGEST_ARGUMENT).find(|&arg_size| {
        driver
            .call(SetKernelArg { kernel: *kernel, arg_size, arg_value: zeros[..].into(), ..args })
            .status
            != CL_INVALID_ARG_SIZE
    })
}
