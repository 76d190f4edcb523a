//! The command buffers of `cl_khr_command_buffer`.

use clmux_check_rules::Rule;
use clmux_kit::args::{self, Args, CreateCommandBufferKHR};
use clmux_kit::cl::*;
use clmux_kit::text::counted;
use clmux_kit::{Array, Function, In, Kind, Out, Param, Value, has_unseen_functions, names};
use clmux_state::CommandBuffer;

use crate::model::Tracked;
use crate::spec::context::RuleContext;
use crate::spec::stop::{Stop, Unknown};

const MULTI_DEVICE: &str = "cl_khr_command_buffer_multi_device";
pub(in crate::spec) const MUTABLE_DISPATCH: &str = "cl_khr_command_buffer_mutable_dispatch";

pub(in crate::spec) fn check_creation(
    cx: &mut RuleContext<'_>,
    args: CreateCommandBufferKHR<'_>,
) -> Result<(), Unknown> {
    if args.num_queues == 0 {
        cx.flag(Rule::InvalidValue, "num_queues is 0");
    } else if args.num_queues > 1 && !cx.has_extension(MULTI_DEVICE) {
        let message =
            format!("num_queues is {}, but without {MULTI_DEVICE} it must be 1", args.num_queues);
        cx.flag(Rule::CommandBuffer, message);
    }
    for queue in Vec::from_iter(cx.all(Kind::Queue).cloned()) {
        check_properties(cx, &queue)?;
    }
    Ok(())
}

pub(in crate::spec) fn check_finalize(cx: &mut RuleContext<'_>) -> Result<(), Unknown> {
    let object = cx.first(Kind::CommandBuffer).ok_or(Unknown)?;
    if object.data.command_buffer().ok_or(Unknown)?.is_finalized() {
        cx.flag(Rule::CommandBuffer, format!("{object} has been finalized already")).about(&object);
    }
    Ok(())
}

pub(in crate::spec) fn check_enqueue(cx: &mut RuleContext<'_>) -> Result<(), Unknown> {
    let object = cx.first(Kind::CommandBuffer).ok_or(Unknown)?;
    let buffer = object.data.command_buffer().ok_or(Unknown)?;
    let count = cx.call.number(Param::num_queues).ok_or(Unknown)?;
    let given = Vec::from_iter(cx.all(Kind::Queue).cloned());
    cx.about(&object, |cx| {
        if !buffer.is_finalized() {
            cx.flag(Rule::CommandBuffer, format!("{object} has not been finalized"));
        } else if count != 0 && count != buffer.queues.len() as u64 {
            let own = counted(buffer.queues.len() as u64, "queue");
            let message = format!("num_queues is {count}, but {object} was made for {own}");
            cx.flag(Rule::CommandBuffer, message);
        } else if buffer.was_enqueued() && buffer.flags & CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR == 0 {
            // Drivers may go on saying so for a moment after the program has waited.
            let message = format!(
                "the driver refuses {object}, which lacks CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR, and whose last run may not have ended"
            );
            cx.flag(Rule::CallRefused, message).only_if_refused(&[CL_INVALID_OPERATION]);
        }
        if count == 0 {
            return buffer.queues.iter().try_for_each(|queue| check_properties(cx, queue));
        }
        if given.len() != buffer.queues.len() {
            return Err(Unknown);
        }
        given.iter().zip(&buffer.queues).try_for_each(|(new, old)| check_substitute(cx, new, old))
    })
}

/// `new` is to run what was recorded for `old`.
fn check_substitute(cx: &mut RuleContext<'_>, new: &Tracked, old: &Tracked) -> Result<(), Unknown> {
    let (news, olds) = new.data.queue().zip(old.data.queue()).ok_or(Unknown)?;
    if news.device.device != olds.device.device {
        let message =
            format!("{new} is on another device than {old}, for which the commands were recorded");
        let finding = cx.flag(Rule::DeviceMismatch, message).about(new);
        // With that extension, a platform may move the commands by itself.
        if news.device.has_extension(MULTI_DEVICE) {
            finding.only_if_refused(&[CL_INVALID_DEVICE, CL_INCOMPATIBLE_COMMAND_QUEUE_KHR]);
        }
    }
    check_properties(cx, new)?;
    // Only the early versions of the extension require that they agree.
    if news.request.list != olds.request.list || news.properties() != olds.properties() {
        let message = format!(
            "the driver wants the properties of {old}, for which the commands were recorded, but {new} was made with others"
        );
        cx.flag(Rule::CallRefused, message)
            .about(new)
            .only_if_refused(&[CL_INCOMPATIBLE_COMMAND_QUEUE_KHR]);
    }
    Ok(())
}

/// The versions of the extension differ on whether these hold for making a buffer or for running it.
fn check_properties(cx: &mut RuleContext<'_>, object: &Tracked) -> Result<(), Unknown> {
    let (queue, driver) = (object.data.queue().ok_or(Unknown)?, cx.call.driver());
    let ask = |query| driver.info::<u64>(queue.device.device, query).ok();
    let named = |flags| names::flags(&names::QUEUE_FLAGS, flags);
    let missing = ask(CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR).unwrap_or(0)
        & !queue.properties();
    // To ask an earlier version would fail, and drivers tell the program of each failure.
    let version = driver.extension_version(queue.device.device, "cl_khr_command_buffer");
    let supported = (version >= Some(make_version(0, 9, 6)))
        .then(|| ask(CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR));
    let surplus = queue.properties() & !supported.flatten().unwrap_or(u64::MAX);
    let message = if missing != 0 {
        format!("{object} lacks {}, which the device requires for command buffers", named(missing))
    } else if surplus != 0 {
        format!(
            "{object} has {}, which the device does not allow for command buffers",
            named(surplus)
        )
    } else {
        return Ok(());
    };
    cx.flag(Rule::CommandBuffer, message)
        .about(object)
        .only_if_refused(&[CL_INCOMPATIBLE_COMMAND_QUEUE_KHR]);
    Ok(())
}

/// The conditions that all recording functions have.
pub(in crate::spec) fn check_recording(cx: &mut RuleContext<'_>) -> Result<(), Stop> {
    let object = cx.first(Kind::CommandBuffer).ok_or(Unknown)?;
    let buffer = object.data.command_buffer().ok_or(Unknown)?;
    cx.about(&object, |cx| {
        if buffer.is_finalized() {
            let message = format!("{object} has been finalized, and takes no more commands");
            cx.flag(Rule::CommandBuffer, message);
        }
        check_recording_queue(cx, &object, buffer);
        let is_mutable = cx.call.function() == Function::clCommandNDRangeKernelKHR
            && cx.has_extension(MUTABLE_DISPATCH);
        if !is_mutable && cx.call.number(Param::mutable_handle) != Some(0) {
            let message = format!(
                "mutable_handle must be NULL, except for a kernel under {MUTABLE_DISPATCH}"
            );
            cx.flag(Rule::CommandBuffer, message);
        }
        check_sync_points(cx, &object, buffer)
    })
}

fn check_recording_queue(
    cx: &mut RuleContext<'_>,
    object: &Tracked,
    buffer: &CommandBuffer<Tracked>,
) {
    let is_named = cx.call.number(Param::command_queue) != Some(0);
    let message = if is_named && !cx.has_extension(MULTI_DEVICE) {
        format!("command_queue is given, but without {MULTI_DEVICE} it must be NULL")
    } else if !is_named && buffer.queues.len() > 1 {
        format!("command_queue is NULL, but {object} has several queues")
    } else if let Some(queue) = cx.first(Kind::Queue)
        && !buffer.queues.iter().any(|own| own.number == queue.number)
    {
        format!("{queue} is not one of the queues that {object} was made for")
    } else {
        return;
    };
    cx.flag(Rule::CommandBuffer, message);
}

fn check_sync_points(
    cx: &mut RuleContext<'_>,
    object: &Tracked,
    buffer: &CommandBuffer<Tracked>,
) -> Result<(), Stop> {
    const LIST: Param = Param::sync_point_wait_list;
    let count = cx.call.number(Param::num_sync_points_in_wait_list).ok_or(Unknown)?;
    let Some(Value::In(Array::U32(list))) = cx.call.value(LIST, None) else {
        if count != 0 {
            cx.flag(Rule::BadPointer, format!("{LIST} is NULL, but its count is {count}"));
        }
        return Ok(());
    };
    if count == 0 {
        cx.flag(Rule::BadPointer, format!("{LIST} is not NULL, but its count is 0"));
    }
    for (index, point) in cx.required(LIST.name(), list)?.into_iter().enumerate() {
        // A function that the layer does not see may have recorded that command.
        if !buffer.has_sync_point(point) && !has_unseen_functions() {
            let message =
                format!("{LIST}[{index}] is {point}, which no command of {object} has given");
            cx.flag(Rule::CommandBuffer, message);
        }
    }
    Ok(())
}

/// The call that would enqueue the command which `recorded` records. A barrier has no conditions.
pub(in crate::spec) fn as_enqueued(recorded: Args<'_>) -> Option<Args<'_>> {
    macro_rules! twins {
        ($($from:ident => $to:ident { $($field:ident),* $(; $extra:ident)? })*) => {
            match recorded {
                $(Args::$from(it) => Some(Args::$to(args::$to {
                    command_queue: it.command_queue,
                    $($field: it.$field,)*
                    $($extra: CL_FALSE,)?
                    num_events_in_wait_list: 0,
                    event_wait_list: In::NULL,
                    event: Out::NULL,
                })),)*
                _ => None,
            }
        };
    }
    twins! {
        CommandNDRangeKernelKHR => EnqueueNDRangeKernel {
            kernel, work_dim, global_work_offset, global_work_size, local_work_size
        }
        CommandCopyBufferKHR => EnqueueCopyBuffer { src_buffer, dst_buffer, src_offset, dst_offset, size }
        CommandCopyBufferRectKHR => EnqueueCopyBufferRect {
            src_buffer, dst_buffer, src_origin, dst_origin, region,
            src_row_pitch, src_slice_pitch, dst_row_pitch, dst_slice_pitch
        }
        CommandCopyBufferToImageKHR => EnqueueCopyBufferToImage {
            src_buffer, dst_image, src_offset, dst_origin, region
        }
        CommandCopyImageKHR => EnqueueCopyImage { src_image, dst_image, src_origin, dst_origin, region }
        CommandCopyImageToBufferKHR => EnqueueCopyImageToBuffer {
            src_image, dst_buffer, src_origin, region, dst_offset
        }
        CommandFillBufferKHR => EnqueueFillBuffer { buffer, pattern, pattern_size, offset, size }
        CommandFillImageKHR => EnqueueFillImage { image, fill_color, origin, region }
        CommandSVMMemcpyKHR => EnqueueSVMMemcpy { dst_ptr, src_ptr, size; blocking_copy }
        CommandSVMMemFillKHR => EnqueueSVMMemFill { svm_ptr, pattern, pattern_size, size }
    }
}
