//! The flags of memory objects and of maps.

use std::fmt::Display;

use clmux_check_rules::Rule;
use clmux_kit::cl::*;
use clmux_kit::{Address, names};
use clmux_state::{HOST_ACCESS, KERNEL_ACCESS, widened};

use crate::model::Tracked;
use crate::spec::context::RuleContext;

pub(super) const HOST_POINTER: u64 =
    CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;
/// Other bits come from extensions, which may change any rule.
pub(in crate::spec) const CORE: u64 = KERNEL_ACCESS | HOST_ACCESS | HOST_POINTER;

pub(in crate::spec) fn named(flags: u64) -> impl Display {
    names::flags(&names::MEM_FLAGS, flags)
}

pub(in crate::spec) fn check_exclusive(cx: &mut RuleContext<'_>, flags: u64) {
    let groups = [
        KERNEL_ACCESS,
        HOST_ACCESS,
        CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR,
        CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR,
    ];
    if let Some(group) = groups.into_iter().find(|group| (flags & group).count_ones() > 1) {
        cx.flag(
            Rule::InvalidFlags,
            format!("flags has {}, which exclude each other", named(flags & group)),
        );
    }
}

/// `size` is that of the memory which the flags have the driver use or copy.
pub(super) fn check_host_pointer(cx: &mut RuleContext<'_>, flags: u64, host: Address, size: u64) {
    let wanting = flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR);
    let is_core = flags & !CORE == 0;
    if host.is_null() {
        if wanting != 0 {
            cx.flag(
                Rule::HostPointer,
                format!("flags has {}, but host_ptr is NULL", named(wanting)),
            );
        }
    } else if is_core && wanting == 0 {
        let message =
            "host_ptr is given, but flags has neither CL_MEM_USE_HOST_PTR nor CL_MEM_COPY_HOST_PTR";
        cx.flag(Rule::HostPointer, message);
    } else if is_core && wanting == CL_MEM_COPY_HOST_PTR && !is_readable(host, size) {
        let message = format!("host_ptr is {host}, where {size} bytes cannot be read");
        cx.flag(Rule::HostPointer, message);
    }
}

fn is_readable(host: Address, size: u64) -> bool {
    size == 0
        || [0, size as usize - 1]
            .into_iter()
            .all(|offset| host.read_into(offset, &mut [0]).is_some())
}

/// For a sub-buffer, or an image that is made from another object.
pub(super) fn check_inherited(cx: &mut RuleContext<'_>, parent: &Tracked, flags: u64) {
    if flags & HOST_POINTER != 0 {
        let message = format!(
            "flags has {}, which an object made from {parent} can only inherit",
            named(flags & HOST_POINTER)
        );
        cx.flag(Rule::InvalidFlags, message);
    }
    if let Some(memory) = parent.data.memory()
        && let Some((own, wider)) = widened(memory.flags, flags)
    {
        let message = format!("flags has {}, but {parent} is {}", named(wider), named(own));
        cx.flag(Rule::InvalidFlags, message).about(parent);
    }
}

pub(super) fn check_map_flags(cx: &mut RuleContext<'_>, flags: u64) {
    let shown = names::flags(&names::MAP_FLAGS, flags);
    if flags & CL_MAP_WRITE_INVALIDATE_REGION != 0 && flags & (CL_MAP_READ | CL_MAP_WRITE) != 0 {
        cx.flag(
            Rule::InvalidFlags,
            format!(
                "the flags are {shown}, but CL_MAP_WRITE_INVALIDATE_REGION excludes the others"
            ),
        );
    } else if flags >= CL_MAP_WRITE_INVALIDATE_REGION << 1 {
        cx.flag(
            Rule::InvalidFlags,
            format!("the flags are {shown}, which are not all flags of a map"),
        );
    }
}
