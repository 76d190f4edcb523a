//! Whether a handle stands for a live object of the right kind and the right context.

use clmux_check_rules::Rule;
use clmux_kit::cl::*;
use clmux_kit::{Array, Element, Function, Handle, Kind, Length, Meaning, Param, Role, Value};
use clmux_state::{is_adopted, records_command};

use super::context::{Given, RuleContext};
use super::stop::Stop;
use super::unseen::{UnseenObjects, first_word};
use crate::model::Tracked;

/// Looks at each handle among the arguments, and keeps its object for the other rules.
pub(super) fn check_all(cx: &mut RuleContext<'_>, unseen: &UnseenObjects) {
    let function = cx.call.function();
    let keys = function.param_names();
    for (&(parameter, meaning), &key) in function.params().iter().zip(keys) {
        match meaning {
            Meaning::Handle(kind) => {
                let Some(Value::Handle(_, handle)) = cx.call.value(key, None) else { continue };
                if !handle.is_null() || !may_be_null(function, kind) {
                    let object =
                        check(cx, unseen, &|| parameter.into(), kind, handle, status_for(kind))
                            .ok();
                    cx.given.push(Given { parameter, kind, handle, object });
                }
            }
            Meaning::In(Element::Handle(kind), Length::Param(count)) => {
                check_list(cx, unseen, key, keys[count], kind);
            }
            _ => {}
        }
    }
    check_contexts(cx);
}

pub(super) fn is_null(name: &str, kind: Kind) -> String {
    format!("{name} is NULL, where a {} is wanted", kind.type_name())
}

/// If it may not after all, the driver's refusal will show that. Any other NULL is refused, since
/// PoCL, for one, crashes on some.
fn may_be_null(function: Function, kind: Kind) -> bool {
    use Function::*;
    let is_about_kernel = matches!(
        function,
        clGetKernelWorkGroupInfo | clGetKernelSubGroupInfo | clGetKernelSubGroupInfoKHR
    );
    function.is_fetched() && (kind == Kind::Queue || !records_command(function))
        || matches!(function.role(), Role::Release(..))
        || kind == Kind::Platform
        || kind == Kind::Device && is_about_kernel
        // A program has no other queue to ask with, if the device has none of its own.
        || kind == Kind::Queue && function == clSetDefaultDeviceCommandQueue
}

fn check_list(
    cx: &mut RuleContext<'_>,
    unseen: &UnseenObjects,
    key: Param,
    count_name: Param,
    kind: Kind,
) {
    let count = cx.call.number(count_name).unwrap_or(0);
    if count == 0 && cx.call.number(key) == Some(0) {
        return;
    }
    let parameter = key.name();
    let status =
        if key == Param::event_wait_list { CL_INVALID_EVENT_WAIT_LIST } else { status_for(kind) };
    let Some(Value::In(Array::Handles(_, list))) = cx.call.value(key, None) else {
        let message = format!("{parameter} is NULL, but {count_name} is {count}");
        match key {
            // Every driver checks this one.
            Param::event_wait_list => cx.flag(Rule::BadPointer, message),
            _ => cx.refuse(Rule::BadPointer, CL_INVALID_VALUE, message),
        };
        return;
    };
    if count == 0 {
        cx.flag(Rule::BadPointer, format!("{count_name} is 0, but {parameter} is not NULL"));
    } else if let Some(object) = cx.model.objects.of_kind_at(kind, list.address().address()) {
        let message = format!("{parameter} is {object} itself, and not its address");
        cx.refuse(Rule::HandleForAddress, status, message).about(&object);
    } else if let Some(handles) = list.to_vec() {
        for (index, handle) in handles.into_iter().enumerate() {
            // A native kernel gets a NULL pointer for it.
            if handle.is_null() && key == Param::mem_list {
                continue;
            }
            let object =
                check(cx, unseen, &|| format!("{parameter}[{index}]"), kind, handle, status).ok();
            cx.given.push(Given { parameter, kind, handle, object });
        }
    } else {
        let message =
            format!("{parameter} is {}, where {count} handles cannot be read", list.address());
        cx.refuse(Rule::BadPointer, status, message);
    }
}

/// Gives the handle's object. If it cannot have one, the call is refused with `status`.
pub(super) fn check(
    cx: &mut RuleContext<'_>,
    unseen: &UnseenObjects,
    name: &dyn Fn() -> String,
    kind: Kind,
    handle: Handle,
    status: cl_int,
) -> Result<Tracked, Stop> {
    let objects = &cx.model.objects;
    if let Some(object) = objects.of_kind(kind, handle) {
        return Ok(object);
    }
    if cx.refusal.is_some() {
        return Err(Stop::Broken);
    }
    if kind == Kind::MutableCommand {
        return Err(Stop::Unknown);
    }
    let wanted = kind.type_name();
    if handle.is_null() {
        cx.refuse(Rule::InvalidHandle, status, is_null(&name(), kind));
        return Err(Stop::Broken);
    }
    if let Some(other) = objects.at(handle.address()) {
        let given = other.kind.type_name();
        let message = format!("{} is {other}, a {given}, where a {wanted} is wanted", name());
        cx.refuse(Rule::WrongKind, status, message).about(&other);
        return Err(Stop::Broken);
    }

    let may_be_unseen = objects.may_be_unseen(kind);
    let released = objects.released(handle.address()).filter(|it| !is_adopted(it));
    let is_release = matches!(cx.call.function().role(), Role::Release(..));
    if unseen.is_by_product(handle, is_release) {
        return Err(Stop::Unknown);
    }
    let looks_like_object = || unseen.looks_like_object(cx, handle);
    let Some(object) = released else {
        if looks_like_object() || may_be_unseen && first_word(handle).is_some() {
            return Err(Stop::Unknown);
        }
        let message =
            format!("{} is {handle}, which is not a {wanted} or any other live object", name());
        cx.refuse(Rule::InvalidHandle, status, message);
        return Err(Stop::Broken);
    };
    // The program gets devices from many queries, and one may lie where a released object did.
    let may_be_queried = object.kind != kind && matches!(kind, Kind::Platform | Kind::Device);
    if (may_be_unseen || may_be_queried) && looks_like_object() {
        return Err(Stop::Unknown);
    }
    if !is_release && object.kind == kind && object.data.is_lent() && looks_like_object() {
        return Ok(object);
    }
    let rule = if is_release { Rule::DoubleRelease } else { Rule::UseAfterRelease };
    cx.refuse(rule, status, format!("{} is {object}, which has been released", name()))
        .note(format!("{object} was released"), object.released_at())
        .about(&object);
    Err(Stop::Broken)
}

pub(super) fn status_for(kind: Kind) -> cl_int {
    match kind {
        Kind::Platform => CL_INVALID_PLATFORM,
        Kind::Device => CL_INVALID_DEVICE,
        Kind::Context => CL_INVALID_CONTEXT,
        Kind::Queue => CL_INVALID_COMMAND_QUEUE,
        Kind::Mem => CL_INVALID_MEM_OBJECT,
        Kind::Sampler => CL_INVALID_SAMPLER,
        Kind::Program => CL_INVALID_PROGRAM,
        Kind::Kernel => CL_INVALID_KERNEL,
        Kind::Event => CL_INVALID_EVENT,
        Kind::CommandBuffer => CL_INVALID_COMMAND_BUFFER_KHR,
        Kind::Semaphore => CL_INVALID_SEMAPHORE_KHR,
        Kind::Accelerator => CL_INVALID_ACCELERATOR_INTEL,
        Kind::Svm | Kind::MutableCommand => CL_INVALID_VALUE,
    }
}

fn check_contexts(cx: &mut RuleContext<'_>) {
    // The specification does not say whose a header or an input of a link must be.
    let given = cx
        .given
        .iter()
        .filter(|given| !matches!(given.parameter, "input_headers" | "input_programs"));
    let mut objects = given
        .filter_map(|given| given.object.as_ref())
        .filter(|object| context_of(object).is_some());
    let Some(first) = objects.next() else { return };
    if let Some(other) = objects.find(|other| context_of(other) != context_of(first)) {
        let (first, other) = (first.clone(), other.clone());
        check_same_context(cx, &first, &other);
    }
}

pub(super) fn check_same_context(cx: &mut RuleContext<'_>, one: &Tracked, other: &Tracked) {
    if let Some(ones) = one.ancestor(Kind::Context)
        && let Some(others) = other.ancestor(Kind::Context)
        && ones.number != others.number
    {
        let message = match one.kind {
            Kind::Context => format!("{other} belongs to {others}, and not to {one}"),
            _ => format!("{other} belongs to {others}, but {one} to {ones}"),
        };
        cx.flag(Rule::ContextMismatch, message).about(other).about(others).about(ones);
    }
}

fn context_of(object: &Tracked) -> Option<u64> {
    Some(object.ancestor(Kind::Context).filter(|context| context.data.context().is_some())?.number)
}
