//! Contexts, queues, samplers and events.

use clmux_check_rules::Rule;
use clmux_kit::args::{CreateSampler, SetEventCallback, SetUserEventStatus};
use clmux_kit::cl::*;
use clmux_kit::{Device, Event, Function, Kind, Platform, Properties, names};
use clmux_state::QueueRequest;

use crate::spec::context::RuleContext;
use crate::spec::stop::{Stop, Unknown};

pub(in crate::spec) fn check_device_type(cx: &mut RuleContext<'_>, kind: u64) {
    if kind & (CL_DEVICE_TYPE_CUSTOM | (CL_DEVICE_TYPE_CUSTOM - 1)) == 0 {
        cx.flag(
            Rule::InvalidValue,
            format!("device_type is {kind:#x}, which names no type of device"),
        );
    }
}

pub(in crate::spec) fn check_context(
    cx: &mut RuleContext<'_>,
    properties: Properties<'_, usize>,
) -> Result<(), Stop> {
    let driver = cx.call.driver();
    let platform_at = |address| driver.platforms().into_iter().find(|it| it.address() == address);
    let pairs = properties.pairs().ok_or(Stop::Broken)?;
    let named = pairs.iter().find(|pair| pair[0] == CL_CONTEXT_PLATFORM as usize);
    // A NULL platform is left to the loader.
    let mut platform = named.map(|pair| pair[1]).filter(|&address| address != 0);
    if let Some(address) = platform
        && platform_at(address).is_none()
    {
        let (rule, what) = match cx.model.objects.at(address) {
            Some(object) => (Rule::WrongKind, object.to_string()),
            None => (Rule::InvalidHandle, format!("{address:#x}")),
        };
        let message = format!("CL_CONTEXT_PLATFORM is {what}, which is not a platform");
        cx.refuse(rule, CL_INVALID_PLATFORM, message);
        return Err(Stop::Broken);
    }
    let name_of = |address| {
        let name = platform_at(address).and_then(|it| driver.info_text(it, CL_PLATFORM_NAME).ok());
        name.unwrap_or_default()
    };
    for index in 0..cx.given.len() {
        let device: Device = cx.given[index].handle.cast();
        let own =
            driver.info::<Platform>(device, CL_DEVICE_PLATFORM).map_err(|_| Unknown)?.address();
        let wanted = *platform.get_or_insert(own);
        if own != wanted {
            let (own, wanted) = (name_of(own), name_of(wanted));
            let message = format!(
                "devices[{index}] is of the platform {own:?}, but the context is to be of {wanted:?}"
            );
            cx.refuse(Rule::DeviceMismatch, CL_INVALID_DEVICE, message);
        }
    }
    Ok(())
}

/// The devices that a call names must be those of its context.
pub(in crate::spec) fn check_devices_belong(cx: &mut RuleContext<'_>) {
    let (Ok(members), driver) = (cx.devices(), cx.call.driver()) else { return };
    // Drivers differ on whether a device and its parts stand for each other.
    let is_foreign = |&device: &Device| {
        !members.iter().any(|member| member.device == device || member.is_sub_device)
            && driver.info::<Device>(device, CL_DEVICE_PARENT_DEVICE).unwrap_or_default().is_null()
    };
    let devices = cx.given.iter().filter(|given| given.kind == Kind::Device);
    if let Some(device) = devices.map(|given| given.handle.cast()).find(is_foreign)
        && let Some(owner) = cx.owner().cloned()
        && let Some(context) = owner.ancestor(Kind::Context)
    {
        let name = driver.info_text(device, CL_DEVICE_NAME).unwrap_or_default();
        let platform_of = |device| driver.info::<Platform>(device, CL_DEVICE_PLATFORM);
        let is_same_platform =
            members.iter().any(|it| platform_of(it.device) == platform_of(device));
        let members = Vec::from_iter(members.iter().map(|it| format!("{:?}", it.name))).join(", ");
        let message = format!("the device {name:?} is not in {context}, which has {members}");
        // A driver knows its own devices, but would take another's for one of those.
        let finding = match is_same_platform {
            true => cx.flag(Rule::DeviceMismatch, message),
            false => cx.refuse(Rule::DeviceMismatch, CL_INVALID_DEVICE, message),
        };
        finding.about(context);
    }
}

pub(in crate::spec) fn check_queue(cx: &mut RuleContext<'_>, request: &QueueRequest) {
    let has = |flag| request.flags & flag != 0;
    for (flag, needed) in [
        (CL_QUEUE_ON_DEVICE, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE),
        (CL_QUEUE_ON_DEVICE_DEFAULT, CL_QUEUE_ON_DEVICE),
    ] {
        if has(flag) && !has(needed) {
            let [flag, needed] = [flag, needed].map(|it| names::flags(&names::QUEUE_FLAGS, it));
            cx.flag(Rule::InvalidFlags, format!("{flag} needs {needed}"));
        }
    }
    let Some(size) = request.property(CL_QUEUE_SIZE) else { return };
    let most = cx
        .call
        .driver()
        .info::<u32>(request.device, CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE)
        .unwrap_or(0);
    if !has(CL_QUEUE_ON_DEVICE) {
        cx.flag(Rule::InvalidProperty, "CL_QUEUE_SIZE is only for a queue with CL_QUEUE_ON_DEVICE");
    } else if most != 0 && size > most.into() {
        cx.flag(
            Rule::InvalidProperty,
            format!("CL_QUEUE_SIZE is {size}, but the device allows {most}"),
        );
    }
}

pub(in crate::spec) fn check_sampler(cx: &mut RuleContext<'_>, args: CreateSampler) {
    let [addressing, filter] =
        [args.addressing_mode, args.filter_mode].map(|it| names::enumerant(it.into()));
    if !(CL_ADDRESS_NONE..=CL_ADDRESS_MIRRORED_REPEAT).contains(&args.addressing_mode) {
        cx.flag(
            Rule::InvalidValue,
            format!("addressing_mode is {addressing}, which is no CL_ADDRESS_… mode"),
        );
    } else if !matches!(args.filter_mode, CL_FILTER_NEAREST | CL_FILTER_LINEAR) {
        cx.flag(
            Rule::InvalidValue,
            format!("filter_mode is {filter}, and not CL_FILTER_NEAREST or CL_FILTER_LINEAR"),
        );
    }
}

pub(in crate::spec) fn check_user_event(
    cx: &mut RuleContext<'_>,
    args: SetUserEventStatus,
) -> Result<(), Unknown> {
    let event =
        cx.object(args.event).filter(|it| it.data.own.command().is_some()).ok_or(Unknown)?;
    let status = args.execution_status;
    if event.function != Function::clCreateUserEvent {
        let message = format!("{event} is a command's event, and not a user event");
        cx.flag(Rule::UserEvent, message).about(&event);
    } else if status > CL_COMPLETE {
        let message = format!("the status is {status}, but it must be CL_COMPLETE or negative");
        cx.flag(Rule::UserEvent, message).about(&event);
    } else if let Ok(old) = cx.call.driver().event_status(args.event)
        && old <= CL_COMPLETE
    {
        let message = format!("the status of {event} has been set already, to {old}");
        cx.flag(Rule::UserEvent, message).about(&event);
    }
    Ok(())
}

pub(in crate::spec) fn check_event_callback(cx: &mut RuleContext<'_>, args: SetEventCallback) {
    let status = args.command_exec_callback_type;
    if !(CL_COMPLETE..=CL_SUBMITTED).contains(&status) {
        let message = format!(
            "command_exec_callback_type is {status}, and not CL_COMPLETE, CL_RUNNING or CL_SUBMITTED"
        );
        cx.flag(Rule::InvalidValue, message);
    }
}

pub(in crate::spec) fn check_profiling(
    cx: &mut RuleContext<'_>,
    event: Event,
) -> Result<(), Unknown> {
    let event = cx.object(event).ok_or(Unknown)?;
    if event.function == Function::clCreateUserEvent {
        cx.flag(Rule::Profiling, format!("{event} is a user event, which has no times"))
            .about(&event);
    }
    let queue = event.parent.as_ref().ok_or(Unknown)?;
    if !queue.data.queue().ok_or(Unknown)?.has(CL_QUEUE_PROFILING_ENABLE) {
        let message = format!("{event} is from {queue}, which lacks CL_QUEUE_PROFILING_ENABLE");
        cx.flag(Rule::Profiling, message).about(queue);
    }
    Ok(())
}
