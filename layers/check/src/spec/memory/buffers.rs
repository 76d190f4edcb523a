//! Making buffers, sub-buffers and pipes.

use clmux_check_rules::Rule;
use clmux_kit::args::{CreatePipe, CreateSubBuffer};
use clmux_kit::cl::*;
use clmux_kit::{Function, names};
use clmux_state::{BufferRequest, Shape};

use super::flags::{self, CORE};
use crate::spec::context::RuleContext;
use crate::spec::stop::{Stop, Unknown};

pub(in crate::spec) fn check(cx: &mut RuleContext<'_>, request: &BufferRequest) {
    flags::check_exclusive(cx, request.flags);
    if request.has_properties {
        return;
    }
    if request.flags & !CORE == 0 {
        check_size(cx, request.size);
    }
    flags::check_host_pointer(cx, request.flags, request.host, request.size);
}

pub(super) fn check_size(cx: &mut RuleContext<'_>, size: u64) {
    if size == 0 {
        cx.flag(Rule::BufferSize, "size is 0");
    }
    if let Ok(devices) = cx.devices()
        && let Some(most) = devices.iter().map(|device| device.allocation).max()
        && size > most
    {
        // The earlier versions leave it to the driver whether a buffer may be larger.
        let is_optional = cx.is_before([3, 0]) && cx.call.function() != Function::clSVMAlloc;
        let message = format!("size is {size}, but CL_DEVICE_MAX_MEM_ALLOC_SIZE is {most}");
        let finding = cx.flag(Rule::BufferSize, message);
        if is_optional {
            finding.only_if_refused(&[CL_INVALID_BUFFER_SIZE, CL_MEM_OBJECT_ALLOCATION_FAILURE]);
        }
    }
}

pub(in crate::spec) fn check_sub_buffer(
    cx: &mut RuleContext<'_>,
    args: CreateSubBuffer<'_>,
) -> Result<(), Stop> {
    let parent = cx.object(args.buffer).ok_or(Unknown)?;
    let memory = parent.data.memory().ok_or(Unknown)?;
    match memory.shape {
        Shape::Buffer => {}
        Shape::SubBuffer => {
            let message = format!("{parent} is a sub-buffer itself, and they do not nest");
            cx.flag(Rule::SubBuffer, message).about(&parent);
        }
        _ => {
            let message = format!("{parent} is {}, where a buffer is wanted", memory.noun());
            cx.refuse(Rule::WrongKind, CL_INVALID_MEM_OBJECT, message).about(&parent);
        }
    }
    flags::check_exclusive(cx, args.flags);
    flags::check_inherited(cx, &parent, args.flags);
    if args.buffer_create_type != CL_BUFFER_CREATE_TYPE_REGION {
        let given = names::enumerant(args.buffer_create_type.into());
        cx.flag(
            Rule::InvalidValue,
            format!("buffer_create_type is {given}, and not CL_BUFFER_CREATE_TYPE_REGION"),
        );
        return Err(Stop::Broken);
    }
    let region = cx.required("buffer_create_info", args.buffer_create_info)?[0];
    let (origin, size) = (region.origin as u64, region.size as u64);
    let alignment = cx.devices()?.iter().map(|device| device.alignment).min().ok_or(Unknown)?;
    if size == 0 {
        cx.flag(Rule::SubBuffer, "the region's size is 0");
    } else if origin.saturating_add(size) > memory.size {
        let message = format!(
            "the region has {size} bytes from {origin} on, but {parent} has {} bytes",
            memory.size
        );
        cx.flag(Rule::SubBuffer, message).about(&parent);
    } else if origin % alignment != 0 {
        let message = format!(
            "the origin, {origin}, is not a multiple of the {alignment} bytes that CL_DEVICE_MEM_BASE_ADDR_ALIGN requires"
        );
        cx.flag(Rule::SubBufferAlignment, message).about(&parent);
    }
    Ok(())
}

pub(in crate::spec) fn check_pipe(cx: &mut RuleContext<'_>, args: CreatePipe<'_>) {
    let others = args.flags & CORE & !(CL_MEM_READ_WRITE | CL_MEM_HOST_NO_ACCESS);
    if others != 0 {
        cx.flag(
            Rule::InvalidFlags,
            format!("flags has {}, which a pipe cannot have", flags::named(others)),
        );
    } else if args.pipe_packet_size == 0 || args.pipe_max_packets == 0 {
        let message = format!(
            "the pipe would hold {} packets of {} bytes",
            args.pipe_max_packets, args.pipe_packet_size
        );
        cx.flag(Rule::BufferSize, message);
    }
}

pub(in crate::spec) fn check_migration(cx: &mut RuleContext<'_>, count: u32, flags: u64) {
    if count == 0 {
        cx.flag(Rule::InvalidValue, "there is nothing to migrate, since the count is 0");
    } else if flags & !(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED) != 0 {
        let flags = names::flags(&names::MIGRATION_FLAGS, flags);
        cx.flag(
            Rule::InvalidFlags,
            format!("flags is {flags}, which are not all flags of a migration"),
        );
    }
}
