//! Shared virtual memory.

use clmux_check_rules::Rule;
use clmux_kit::args::{
    EnqueueSVMFree, EnqueueSVMMap, EnqueueSVMMemFill, EnqueueSVMMemcpy, EnqueueSVMMigrateMem,
    EnqueueSVMUnmap, SVMAlloc, SetKernelExecInfo,
};
use clmux_kit::cl::*;
use clmux_kit::{Address, Kind, has_unseen_functions, names};
use clmux_state::{KERNEL_ACCESS, Region};

use super::{buffers, flags, operands, transfers};
use crate::order::Effect;
use crate::spec::context::RuleContext;
use crate::spec::handles;
use crate::spec::plan::{HostUse, Part, Plan};
use crate::spec::stop::{Stop, Unknown};

pub(in crate::spec) fn check_allocation(cx: &mut RuleContext<'_>, args: SVMAlloc) {
    flags::check_exclusive(cx, args.flags);
    let others = args.flags & flags::CORE & !KERNEL_ACCESS;
    if others != 0 {
        cx.flag(
            Rule::InvalidFlags,
            format!("flags has {}, which shared virtual memory cannot have", flags::named(others)),
        );
    } else if args.flags & (CL_MEM_SVM_ATOMICS | CL_MEM_SVM_FINE_GRAIN_BUFFER) == CL_MEM_SVM_ATOMICS
    {
        cx.flag(Rule::InvalidFlags, "CL_MEM_SVM_ATOMICS needs CL_MEM_SVM_FINE_GRAIN_BUFFER");
    } else if args.alignment != 0 && !args.alignment.is_power_of_two() {
        cx.flag(
            Rule::InvalidValue,
            format!("alignment is {}, and not a power of two", args.alignment),
        );
    }
    // An extension's flag may lift the limit, as Intel's for large allocations does.
    if args.flags & !(flags::CORE | CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS) == 0 {
        buffers::check_size(cx, args.size as u64);
    }
}

/// Without it, these functions do nothing or fail, whatever their pointers are.
fn is_supported(cx: &RuleContext<'_>) -> bool {
    cx.devices().is_ok_and(|devices| devices.iter().any(|device| device.svm != 0))
}

pub(in crate::spec) fn check_free_now(cx: &mut RuleContext<'_>, pointer: Address) {
    check_free(cx, "svm_pointer", pointer);
    if let Some(allocation) = cx.model.objects.of_kind_at(Kind::Svm, pointer.address())
        && let Some(object) = cx.model.object_in(&allocation)
    {
        let message = format!("{object} lies in {allocation}, and must be released first");
        cx.flag(Rule::FreedInUse, message).about(&object).about(&allocation);
    }
}

fn check_free(cx: &mut RuleContext<'_>, name: &str, pointer: Address) {
    let (objects, address) = (&cx.model.objects, pointer.address());
    if let Some(allocation) = objects.of_kind_at(Kind::Svm, address) {
        if let Some(owner) = cx.owner().cloned() {
            handles::check_same_context(cx, &owner, &allocation);
        }
        return;
    }
    if pointer.is_null() || has_unseen_functions() || !is_supported(cx) {
        return;
    }
    if let Some((allocation, offset @ 1..)) = cx.model.svm_at(address) {
        let message = format!("{name} lies {offset} bytes into {allocation}, and not at its start");
        cx.refuse(Rule::SvmPointer, CL_INVALID_VALUE, message).about(&allocation);
    } else if let Some(freed) = objects.released(address).filter(|object| object.kind == Kind::Svm)
    {
        let message = format!("{name} is {freed}, which has been freed");
        cx.refuse(Rule::DoubleRelease, CL_INVALID_VALUE, message)
            .note(format!("{freed} was freed"), freed.released_at())
            .about(&freed);
    } else {
        cx.refuse(
            Rule::SvmPointer,
            CL_INVALID_VALUE,
            format!("{name} is {pointer}, which clSVMAlloc has not returned"),
        );
    }
}

pub(in crate::spec) fn check_frees(
    cx: &mut RuleContext<'_>,
    args: EnqueueSVMFree<'_>,
) -> Result<Plan, Stop> {
    let pointers = if args.svm_pointers.is_empty() {
        Vec::new()
    } else {
        cx.required("svm_pointers", args.svm_pointers)?
    };
    // The program's own function may free anything, and tell the host of it in any way.
    if !args.pfn_free_func.is_null() {
        return Err(Stop::Unknown);
    }
    let mut plan = Plan { host: Some(HostUse::Frees), ..Plan::default() };
    for (index, pointer) in pointers.into_iter().enumerate() {
        check_free(cx, &format!("svm_pointers[{index}]"), pointer);
        let Some((memory, _)) = cx.model.svm_at(pointer.address()) else { continue };
        let region = memory.data.memory().ok_or(Unknown)?.whole();
        plan.touches.push(Part { memory, region }.touch(Effect::Writes));
    }
    Ok(plan)
}

/// The model knows no memory but the allocations'.
fn part_at(
    cx: &mut RuleContext<'_>,
    name: &str,
    pointer: Address,
    size: usize,
) -> Result<Part, Unknown> {
    operands::check_host_pointer(cx, name, pointer);
    let (memory, offset) = cx.model.svm_at(pointer.address()).ok_or(Unknown)?;
    // One that is only lent may be gone already, and other memory may lie there.
    if memory.references() == 0 {
        return Err(Unknown);
    }
    let region = Region::linear(offset, size as u64);
    operands::check_within(cx, &memory, region);
    handles::check_same_context(cx, &cx.queue().ok_or(Unknown)?, &memory);
    Ok(Part { memory, region })
}

/// Says so if `pointer` leads to no allocation, and the devices cannot use other memory.
pub(in crate::spec) fn check_is_shared(
    cx: &mut RuleContext<'_>,
    name: &dyn Fn() -> String,
    pointer: Address,
) {
    let (objects, address) = (&cx.model.objects, pointer.address());
    let Ok(devices) = cx.devices() else { return };
    let is_any_memory_shared = devices.iter().any(|device| device.shares_all_memory());
    // Unified shared memory, and whatever else an extension allocates, may serve as well.
    let may_be_an_extensions = has_unseen_functions() || cx.model.has_other_allocations();
    if pointer.is_null()
        || !is_supported(cx)
        || is_any_memory_shared
        || may_be_an_extensions
        || cx.model.svm_at(address).is_some()
    {
        return;
    }
    if let Some(freed) = objects.released(address).filter(|object| object.kind == Kind::Svm) {
        let message = format!("{} is {freed}, which has been freed", name());
        cx.flag(Rule::UseAfterRelease, message)
            .note(format!("{freed} was freed"), freed.released_at())
            .about(&freed);
    } else if cx.model.svm_at(address - 1).is_none() {
        cx.flag(
            Rule::SvmPointer,
            format!("{} is {pointer}, which lies in no allocation of clSVMAlloc", name()),
        );
    }
}

pub(in crate::spec) fn check_copy(cx: &mut RuleContext<'_>, args: EnqueueSVMMemcpy<'_>) -> Plan {
    let source = part_at(cx, "src_ptr", args.src_ptr, args.size).ok();
    let target = part_at(cx, "dst_ptr", args.dst_ptr, args.size).ok();
    let distance = args.src_ptr.address().abs_diff(args.dst_ptr.address());
    if distance < args.size {
        cx.flag(
            Rule::CopyOverlap,
            format!("src_ptr and dst_ptr are {distance} bytes apart, but size is {}", args.size),
        );
    }
    let bytes = Region::linear(0, args.size as u64);
    let host = if target.is_none() {
        HostUse::Writes(args.dst_ptr, bytes)
    } else {
        HostUse::Reads(args.src_ptr, bytes)
    };
    let touches = [
        source.map(|part| part.touch(Effect::Reads)),
        target.map(|part| part.touch(Effect::Writes)),
    ];
    Plan { touches: touches.into_iter().flatten().collect(), host: Some(host), ..Plan::default() }
}

pub(in crate::spec) fn check_fill(
    cx: &mut RuleContext<'_>,
    args: EnqueueSVMMemFill<'_>,
) -> Result<Plan, Stop> {
    let part = part_at(cx, "svm_ptr", args.svm_ptr, args.size);
    operands::check_pattern(cx, args.pattern, ("svm_ptr", args.svm_ptr.address()), args.size);
    Ok(Plan::fill(part?))
}

pub(in crate::spec) fn check_map(
    cx: &mut RuleContext<'_>,
    args: EnqueueSVMMap<'_>,
) -> Result<Plan, Stop> {
    if args.size == 0 {
        cx.flag(Rule::InvalidValue, "size is 0");
    }
    check_is_shared(cx, &|| "svm_ptr".into(), args.svm_ptr);
    let part = part_at(cx, "svm_ptr", args.svm_ptr, args.size)?;
    if part.memory.data.memory().ok_or(Unknown)?.is_fine_grained() {
        flags::check_map_flags(cx, args.flags);
        return Ok(Plan::default());
    }
    transfers::map(cx, part, args.flags)
}

pub(in crate::spec) fn check_unmap(
    cx: &mut RuleContext<'_>,
    args: EnqueueSVMUnmap<'_>,
) -> Result<Plan, Stop> {
    check_is_shared(cx, &|| "svm_ptr".into(), args.svm_ptr);
    let allocation = part_at(cx, "svm_ptr", args.svm_ptr, 0)?.memory;
    if allocation.data.memory().ok_or(Unknown)?.is_fine_grained() {
        return Ok(Plan::default());
    }
    transfers::unmap(cx, &allocation, args.svm_ptr)
}

pub(in crate::spec) fn check_migration(
    cx: &mut RuleContext<'_>,
    args: EnqueueSVMMigrateMem<'_>,
) -> Result<Plan, Stop> {
    buffers::check_migration(cx, args.num_svm_pointers, args.flags);
    for (index, pointer) in cx.required("svm_pointers", args.svm_pointers)?.into_iter().enumerate()
    {
        let name = || format!("svm_pointers[{index}]");
        check_is_shared(cx, &name, pointer);
        _ = part_at(cx, &name(), pointer, args.sizes.get(index).unwrap_or(0));
    }
    Ok(Plan::default())
}

pub(in crate::spec) fn check_exec_info(cx: &mut RuleContext<'_>, args: SetKernelExecInfo<'_>) {
    let (size, name) = (args.param_value_size, names::enumerant(args.param_name.into()));
    match args.param_name {
        CL_KERNEL_EXEC_INFO_SVM_PTRS if !size.is_multiple_of(size_of::<usize>()) => {
            cx.flag(
                Rule::InvalidValue,
                format!("{name} takes a list of pointers, but param_value_size is {size}"),
            );
        }
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM if size != size_of::<cl_bool>() => {
            cx.flag(
                Rule::InvalidValue,
                format!("{name} takes a cl_bool, but param_value_size is {size}"),
            );
        }
        _ if size != 0 && args.param_value.is_null() => cx.unreadable("param_value", 0),
        _ => {}
    }
}
