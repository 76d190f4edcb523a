//! A kernel's arguments, as they are at a launch.

use clmux_check_rules::Rule;
use clmux_kit::cl::*;
use clmux_kit::{Function, Kind, has_unseen_functions};
use clmux_state::{Limits, Passing, Signature, Value, is_adopted};
use smallvec::SmallVec;

use super::trials;
use crate::model::Tracked;
use crate::spec::context::RuleContext;
use crate::spec::memory::operands::check_alignment;
use crate::spec::objects::command_buffers::MUTABLE_DISPATCH;
use crate::spec::stop::Unknown;

/// Drivers count a few bytes of their own as a kernel's local memory.
const LOCAL_SLACK: u64 = 16;

pub(super) fn check(
    cx: &mut RuleContext<'_>,
    kernel: &Tracked,
    device: &Limits,
) -> Result<(), Unknown> {
    let state = kernel.data.kernel().ok_or(Unknown)?;
    let (signature, arguments) = (&*state.signature, state.arguments());
    let mut images = SmallVec::<[(usize, &Tracked); 4]>::new();
    let mut constants = 0;
    for (index, value) in arguments.iter().enumerate() {
        let name = || signature.argument(index);
        match value {
            Value::Unset => check_unset(cx, &name()),
            Value::Object(object) if object.references() == 0 => {
                check_released(cx, kernel, signature, index, object)
            }
            Value::Object(object) => {
                check_alignment(cx, object, || format!("{} is {object}, which", name()));
                match signature.passing(index) {
                    Some(Passing::Constant) => {
                        constants += 1;
                        check_constant(cx, &name, object, device);
                    }
                    Some(Passing::Image { .. }) => images.push((index, object)),
                    _ => {}
                }
            }
            _ => {}
        }
    }
    check_images(cx, signature, &images);
    check_local_memory(cx, signature, &arguments, device);
    if constants > device.constant_arguments {
        let message = format!(
            "{} has {constants} constant arguments, but CL_DEVICE_MAX_CONSTANT_ARGS is {}",
            signature.name, device.constant_arguments
        );
        cx.flag(Rule::KernelLimit, message);
    }
    Ok(())
}

fn check_unset(cx: &mut RuleContext<'_>, name: &str) {
    // A function that the layer does not see may have set it, or an update of the command may yet.
    let may_be_set = has_unseen_functions()
        || cx.call.function() == Function::clCommandNDRangeKernelKHR
            && cx.has_extension(MUTABLE_DISPATCH);
    let finding = cx.flag(Rule::ArgumentUnset, format!("{name} has not been set"));
    if may_be_set {
        finding.only_if_refused(&[CL_INVALID_KERNEL_ARGS]);
    }
}

fn check_released(
    cx: &mut RuleContext<'_>,
    kernel: &Tracked,
    signature: &Signature,
    index: usize,
    object: &Tracked,
) {
    if object.data.is_lent() || is_adopted(object) {
        return;
    }
    let is_pointer = object.kind == Kind::Svm;
    let is_stale = if is_pointer {
        // A pointer is only an address, and a new allocation may have got that.
        cx.model.svm_at(object.handle.address()).is_none()
    } else {
        signature.passing(index).is_some()
            || trials::takes_object(cx.call.driver(), kernel, index as u32)
    };
    if is_stale {
        let (name, verb) =
            (signature.argument(index), if is_pointer { "freed" } else { "released" });
        let message = format!("{name} is {object}, which has been {verb} since it was set");
        cx.refuse(Rule::UseAfterRelease, CL_INVALID_KERNEL_ARGS, message)
            .note(format!("{object} was {verb}"), object.released_at())
            .about(object);
    }
}

fn check_constant(
    cx: &mut RuleContext<'_>,
    name: &dyn Fn() -> String,
    object: &Tracked,
    device: &Limits,
) {
    if let Some(memory) = object.data.memory()
        && memory.size > device.constant_buffer
    {
        let message = format!(
            "{} is {object} of {} bytes, but CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE is {}",
            name(),
            memory.size,
            device.constant_buffer
        );
        cx.flag(Rule::KernelLimit, message).about(object);
    }
}

/// One image may be several arguments only if they all have the same access.
fn check_images(cx: &mut RuleContext<'_>, signature: &Signature, images: &[(usize, &Tracked)]) {
    let access = |index| match signature.passing(index) {
        Some(Passing::Image { is_read, is_written, .. }) => Some([is_read, is_written]),
        _ => None,
    };
    for (place, &(index, image)) in images.iter().enumerate() {
        let clashes =
            |it: &&(usize, &Tracked)| it.1.number == image.number && access(it.0) != access(index);
        if let Some(&(other, _)) = images[..place].iter().find(clashes) {
            let (first, second) = (signature.argument(other), signature.short_argument(index));
            let message = format!(
                "{image} is both {first} and {second}, so what the kernel reads is undefined"
            );
            // The earlier versions forbid only a kernel that does use both.
            let rule = if cx.is_before([2, 0]) { Rule::PossibleRace } else { Rule::ImageTwice };
            cx.flag(rule, message).about(image);
            return;
        }
    }
}

fn check_local_memory(
    cx: &mut RuleContext<'_>,
    signature: &Signature,
    arguments: &[Value<Tracked>],
    device: &Limits,
) {
    let sizes = arguments.iter().enumerate().filter_map(|(index, value)| match value {
        Value::Local(size) => Some((*size, index)),
        _ => None,
    });
    let given = sizes.clone().fold(0_u64, |total, (size, _)| total.saturating_add(size));
    let own = signature.groups_on(device.device).map_or(0, |groups| groups.local_memory);
    let (name, most) = (&signature.name, device.local_memory);
    if given <= most && own.saturating_add(given) <= most.saturating_add(LOCAL_SLACK) {
        return;
    }
    let mut message = format!(
        "{name} needs {own} bytes of local memory and its arguments {given}, but CL_DEVICE_LOCAL_MEM_SIZE is {most}"
    );
    if let Some((size, index)) = sizes.max() {
        message += &format!("; {} has {size}", signature.argument(index));
    }
    // The kernel's own share is the driver's estimate, which rusticl overstates and then ignores.
    if given > most {
        cx.flag(Rule::LocalMemory, message);
    } else {
        cx.flag(Rule::LocalMemory, &message).only_if_refused(&[CL_OUT_OF_RESOURCES]);
        cx.flag(Rule::KernelLimit, message);
    }
}
