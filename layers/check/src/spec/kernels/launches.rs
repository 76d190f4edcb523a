//! Launching a kernel.

use clmux_check_rules::Rule;
use clmux_kit::args::{EnqueueNDRangeKernel, EnqueueNativeKernel};
use clmux_kit::cl::*;
use clmux_kit::{Function, Kind, has_unseen_functions};
use clmux_state::{Limits, Passing, Signature, Value, is_adopted};

use crate::model::{Launch, Tracked};
use crate::spec::context::RuleContext;
use crate::spec::memory::operands;
use crate::spec::plan::Plan;
use crate::spec::stop::{Stop, Unknown};

/// Drivers count a few bytes of their own as a kernel's local memory.
const LOCAL_SLACK: u64 = 16;

/// `args` are `None` for a task, which is one work-item.
pub(in crate::spec) fn check(
    cx: &mut RuleContext<'_>,
    args: Option<EnqueueNDRangeKernel<'_>>,
) -> Result<Plan, Stop> {
    let kernel = cx.first(Kind::Kernel).ok_or(Unknown)?;
    let queue = cx.first(Kind::Queue).ok_or(Unknown)?;
    let device = &queue.data.queue().ok_or(Unknown)?.device;
    cx.about(&kernel, |cx| check_on(cx, &kernel, device, args))
}

fn check_on(
    cx: &mut RuleContext<'_>,
    kernel: &Tracked,
    device: &Limits,
    args: Option<EnqueueNDRangeKernel<'_>>,
) -> Result<Plan, Stop> {
    let signature = &kernel.data.kernel().ok_or(Unknown)?.signature;
    check_arguments(cx, kernel, device)?;
    let (global, local) = match args {
        Some(args) => check_global(cx, device, args)?,
        None => (vec![1], Some(vec![1])),
    };
    if let Some(local) = &local {
        check_local(cx, signature, device, local);
        if let Some(axis) = (0..global.len())
            .find(|&axis| local[axis] != 0 && !global[axis].is_multiple_of(local[axis]))
        {
            check_uneven(cx, kernel, device, axis, [global[axis], local[axis]]);
        }
    }
    Ok(Plan::launch(Launch::new(kernel.clone(), global, local)))
}

fn check_arguments(
    cx: &mut RuleContext<'_>,
    kernel: &Tracked,
    device: &Limits,
) -> Result<(), Unknown> {
    let state = kernel.data.kernel().ok_or(Unknown)?;
    let signature = &state.signature;
    let (mut local, mut constants) = (0_u64, 0);
    for (index, value) in state.arguments().iter().enumerate() {
        let name = || signature.argument(index);
        match value {
            // A function that the layer does not see may have set it.
            Value::Unset if !has_unseen_functions() => {
                cx.flag(Rule::ArgumentUnset, format!("{} has not been set", name()));
            }
            Value::Local(size) => local = local.saturating_add(*size),
            Value::Object(object)
                if object.references() == 0 && !object.data.is_lent() && !is_adopted(object) =>
            {
                let verb = if object.kind == Kind::Svm { "freed" } else { "released" };
                let message =
                    format!("{} is {object}, which has been {verb} since it was set", name());
                cx.refuse(Rule::UseAfterRelease, CL_INVALID_KERNEL_ARGS, message)
                    .note(format!("{object} was {verb}"), object.released_at())
                    .about(object);
            }
            Value::Object(object) => {
                let Some(memory) = object.data.memory() else { continue };
                operands::check_alignment(cx, object);
                let passing = signature.passing(index);
                if passing == Some(Passing::Constant) {
                    constants += 1;
                    if memory.size > device.constant_buffer {
                        let message = format!(
                            "{} is {object} of {} bytes, but CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE is {}",
                            name(),
                            memory.size,
                            device.constant_buffer
                        );
                        cx.flag(Rule::KernelLimit, message).about(object);
                    }
                }
            }
            Value::Unset | Value::Bytes(_) | Value::Other => {}
        }
    }
    check_totals(cx, signature, device, local, constants);
    Ok(())
}

/// The arguments have `local` bytes of local memory, and so many are `constants`.
fn check_totals(
    cx: &mut RuleContext<'_>,
    signature: &Signature,
    device: &Limits,
    local: u64,
    constants: u64,
) {
    let own = signature.groups_on(device.device).map_or(0, |groups| groups.local_memory);
    let (name, most) = (&signature.name, device.local_memory);
    if local > most || own.saturating_add(local) > most.saturating_add(LOCAL_SLACK) {
        let message = format!(
            "{name} needs {own} bytes of local memory and its arguments {local}, but CL_DEVICE_LOCAL_MEM_SIZE is {most}"
        );
        // The kernel's own share is the driver's estimate, which rusticl overstates and then ignores.
        if local > most {
            cx.flag(Rule::LocalMemory, message);
        } else {
            cx.flag(Rule::LocalMemory, &message).only_if_refused();
            cx.flag(Rule::KernelLimit, message);
        }
    } else if constants > device.constant_arguments {
        cx.flag(
            Rule::KernelLimit,
            format!(
                "{name} has {constants} constant arguments, but CL_DEVICE_MAX_CONSTANT_ARGS is {}",
                device.constant_arguments
            ),
        );
    }
}

/// Gives the global size and the local one.
fn check_global(
    cx: &mut RuleContext<'_>,
    device: &Limits,
    args: EnqueueNDRangeKernel<'_>,
) -> Result<(Vec<usize>, Option<Vec<usize>>), Stop> {
    let (dimensions, most) = (args.work_dim as usize, device.work_items.len());
    if !(1..=most).contains(&dimensions) {
        cx.flag(
            Rule::GlobalSize,
            format!("work_dim is {dimensions}, but it must be from 1 to {most}"),
        );
        return Err(Stop::Broken);
    }
    let allows_empty = device.version >= [2, 1];
    let global = match args.global_work_size {
        sizes if sizes.is_null() && allows_empty => vec![0; dimensions],
        sizes => cx.required("global_work_size", sizes)?,
    };
    let offset = cx.optional("global_work_offset", args.global_work_offset)?;
    let local = cx.optional("local_work_size", args.local_work_size)?;
    for (axis, &size) in global.iter().enumerate() {
        let offset = offset.as_ref().map_or(0, |offset| offset[axis]);
        if size == 0 && !allows_empty {
            cx.flag(
                Rule::GlobalSize,
                format!(
                    "global_work_size[{axis}] is 0, which a device older than OpenCL 2.1 refuses"
                ),
            );
        } else if (size as u64)
            .checked_add(offset as u64)
            .is_none_or(|end| end > device.largest_size)
        {
            let message = format!(
                "global_work_size[{axis}] is {size} and its offset {offset}, but the device's size_t holds at most {}",
                device.largest_size
            );
            cx.flag(Rule::GlobalSize, message);
        }
    }
    Ok((global, local))
}

fn check_local(cx: &mut RuleContext<'_>, signature: &Signature, device: &Limits, local: &[usize]) {
    let (groups, name) = (signature.groups_on(device.device), &signature.name);
    let padded: [u64; 3] =
        std::array::from_fn(|axis| local.get(axis).map_or(1, |&size| size as u64));
    let items = local.iter().fold(1_u64, |items, &size| items.saturating_mul(size as u64));
    let too_long = local
        .iter()
        .zip(&device.work_items)
        .enumerate()
        .find(|(_, (size, most))| **size as u64 > **most);
    if items == 0 {
        let message = format!("local_work_size is {local:?}, but none of its sizes may be 0");
        cx.flag(Rule::WorkGroupSize, message);
    } else if let Some(required) = groups.and_then(|groups| groups.required)
        && required != padded
    {
        let message = format!(
            "the local size is {local:?}, but {name} has reqd_work_group_size {required:?}"
        );
        cx.flag(Rule::WorkGroupSize, message);
    } else if items > device.work_group {
        let message = format!(
            "local_work_size is {local:?}, which makes {items} work-items, but CL_DEVICE_MAX_WORK_GROUP_SIZE is {}",
            device.work_group
        );
        cx.flag(Rule::WorkGroupSize, message);
    } else if let Some((axis, (size, most))) = too_long {
        let message = format!(
            "local_work_size[{axis}] is {size}, but CL_DEVICE_MAX_WORK_ITEM_SIZES[{axis}] is {most}"
        );
        cx.flag(Rule::WorkGroupSize, message);
    } else if let Some(groups) = groups
        && items > groups.most_items
        && groups.required.is_none()
    {
        // NVIDIA's driver states 256 for every kernel, and then runs most of them with 1,024.
        let message = format!(
            "local_work_size is {local:?}, which makes {items} work-items, but the CL_KERNEL_WORK_GROUP_SIZE of {name} is {}",
            groups.most_items
        );
        cx.flag(Rule::WorkGroupSize, &message).only_if_refused();
        cx.flag(Rule::KernelLimit, message);
    }
}

fn check_uneven(
    cx: &mut RuleContext<'_>,
    kernel: &Tracked,
    device: &Limits,
    axis: usize,
    [global, local]: [usize; 2],
) {
    let Some(program) = &kernel.parent else { return };
    let Some(build) = program.data.program().map(|it| it.build()) else { return };
    let is_new_language =
        ["-cl-std=CL2", "-cl-std=CL3", "-cl-std=CLC++"].iter().any(|it| build.has_option(it));
    let may_be_uneven = program.function != Function::clCreateProgramWithSource
        || is_new_language && !build.has_option("-cl-uniform-work-group-size");
    let message = format!(
        "local_work_size[{axis}], {local}, does not divide global_work_size[{axis}], {global}"
    );
    let finding = cx.flag(Rule::WorkGroupSize, message);
    if device.has_uneven_groups && may_be_uneven {
        finding.only_if_refused();
    }
}

pub(in crate::spec) fn check_native(cx: &mut RuleContext<'_>, args: EnqueueNativeKernel<'_>) {
    if args.user_func.is_null() {
        cx.unreadable("user_func", 0);
    } else if args.args.is_null() != (args.cb_args == 0) {
        cx.flag(
            Rule::BadPointer,
            format!("args is {}, but cb_args is {}", args.args.address(), args.cb_args),
        );
    } else if args.num_mem_objects > 0 && (args.args.is_null() || args.args_mem_loc.is_null()) {
        cx.flag(
            Rule::BadPointer,
            format!(
                "num_mem_objects is {}, but args or args_mem_loc is NULL",
                args.num_mem_objects
            ),
        );
    }
}
