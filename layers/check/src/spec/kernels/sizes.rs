//! A launch's global and local sizes.

use clmux_check_rules::Rule;
use clmux_kit::Function;
use clmux_kit::args::EnqueueNDRangeKernel;
use clmux_kit::cl::*;
use clmux_state::{Limits, Signature};

use crate::model::Tracked;
use crate::spec::context::RuleContext;
use crate::spec::stop::Stop;

/// Gives the global size and the local one.
pub(super) fn check_global(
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

pub(super) fn check_local(
    cx: &mut RuleContext<'_>,
    signature: &Signature,
    device: &Limits,
    local: &[usize],
) {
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
        cx.flag(Rule::WorkGroupSize, &message)
            .only_if_refused(&[CL_INVALID_WORK_GROUP_SIZE, CL_OUT_OF_RESOURCES]);
        cx.flag(Rule::KernelLimit, message);
    }
}

pub(super) fn check_even(
    cx: &mut RuleContext<'_>,
    kernel: &Tracked,
    device: &Limits,
    global: &[usize],
    local: &[usize],
) {
    let is_uneven = |&axis: &usize| local[axis] != 0 && !global[axis].is_multiple_of(local[axis]);
    let Some(axis) = (0..global.len()).find(is_uneven) else { return };
    let Some(program) = &kernel.parent else { return };
    let Some(build) = program.data.program().map(|it| it.build()) else { return };
    let message = format!(
        "local_work_size[{axis}], {}, does not divide global_work_size[{axis}], {}",
        local[axis], global[axis]
    );
    let has_arms = device.has_extension("cl_arm_non_uniform_work_group_size");
    if !device.has_uneven_groups && !has_arms || build.has_option("-cl-uniform-work-group-size") {
        cx.flag(Rule::WorkGroupSize, message);
        return;
    }
    let is_new_language =
        ["-cl-std=CL2", "-cl-std=CL3", "-cl-std=CLC++"].iter().any(|it| build.has_option(it));
    let may_be_uneven = program.function != Function::clCreateProgramWithSource
        || device.has_uneven_groups && is_new_language
        || has_arms && build.has_option("-cl-arm-non-uniform-work-group-size");
    // A control, or a variable of the driver's, may have added such an option out of sight.
    let rule = if may_be_uneven { Rule::CallRefused } else { Rule::WorkGroupSize };
    cx.flag(rule, message).only_if_refused(&[CL_INVALID_WORK_GROUP_SIZE]);
}
