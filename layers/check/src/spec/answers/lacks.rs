//! Calls that fail because the device lacks something.

use clmux_check_rules::Rule;
use clmux_kit::args::{GetSupportedImageFormats, SVMAlloc};
use clmux_kit::cl::*;
use clmux_kit::{Call, Function, Gives, ImageFormat, Kind, Out, names};
use clmux_state::{ImageRequest, KERNEL_ACCESS, QueueRequest};

use crate::report::Finding;
use crate::spec::context::RuleContext;
use crate::spec::memory::{flags, images};

pub(super) fn explain(cx: &RuleContext<'_>, status: cl_int) -> Option<Finding> {
    let message =
        format_lacked(cx.call, status).or_else(|| queue_lacked(cx.call, status)).or_else(|| {
            Some(format!("no device of the context has {}", feature_lacked(cx, status)?))
        })?;
    Some(Finding::new(Rule::Unsupported, message))
}

fn format_lacked(call: &Call, status: cl_int) -> Option<String> {
    let request = ImageRequest::of(call)?;
    let (format, desc) = request.format.zip(request.desc)?;
    // PoCL says `CL_INVALID_OPERATION` of a format that it lacks, so its list has the last word.
    if status != CL_IMAGE_FORMAT_NOT_SUPPORTED {
        let mut formats = vec![ImageFormat::default(); 1024];
        let listing = call.driver().call(GetSupportedImageFormats {
            context: request.context,
            flags: request.flags & KERNEL_ACCESS,
            image_type: desc.image_type,
            num_entries: formats.len() as u32,
            image_formats: formats[..].as_mut().into(),
            num_image_formats: Out::NULL,
        });
        if listing.length() == 0 || formats.contains(&format) {
            return None;
        }
    }
    let (format, flags) = (images::format_name(format), flags::named(request.flags));
    Some(format!("no device has images of {format} for the flags {flags}"))
}

fn queue_lacked(call: &Call, status: cl_int) -> Option<String> {
    let request = QueueRequest::of(call).filter(|_| status == CL_INVALID_QUEUE_PROPERTIES)?;
    let has = call.driver().info::<u64>(request.device, CL_DEVICE_QUEUE_PROPERTIES).ok()?;
    let lacks = request.flags & !has;
    (lacks != 0).then(|| {
        format!("the device has no queues with {}", names::flags(&names::QUEUE_FLAGS, lacks))
    })
}

fn feature_lacked(cx: &RuleContext<'_>, status: cl_int) -> Option<&'static str> {
    use Function::*;
    let (function, driver) = (cx.call.function(), cx.call.driver());
    let devices = cx.devices().ok()?;
    // Drivers that take no such language differ on their status.
    if matches!(function, clCreateProgramWithIL | clCreateProgramWithILKHR) {
        let has_none =
            |device| driver.info_text(device, CL_DEVICE_IL_VERSION).unwrap_or_default().is_empty();
        return devices
            .iter()
            .all(|it| has_none(it.device))
            .then_some("SPIR-V or another intermediate language");
    }
    if status != CL_INVALID_OPERATION && function.gives() != Gives::Object(Kind::Svm) {
        return None;
    }
    let has = |query, bits| {
        devices
            .iter()
            .any(|limits| driver.info::<u64>(limits.device, query).unwrap_or(0) & bits != 0)
    };
    let is_about = |word| function.name().contains(word);
    let wants = |flag| cx.call.get::<SVMAlloc>().is_some_and(|args| args.flags & flag != 0);
    let lacked = [
        (is_about("Image") || is_about("Sampler"), CL_DEVICE_IMAGE_SUPPORT, 1, "images"),
        (
            is_about("DefaultDevice"),
            CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE,
            u64::MAX,
            "queues of its own",
        ),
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
    Some(feature)
}
