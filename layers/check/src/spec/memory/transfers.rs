//! Reads, writes, copies, fills and maps of buffers and images.

use clmux_check_rules::Rule;
use clmux_kit::args::Args;
use clmux_kit::cl::*;
use clmux_kit::{Address, In, Kind, Mem, has_unseen_functions};
use clmux_state::{Image, Region};

use super::operands::{self, of_buffer, of_image, pitched, rectangle};
use super::{flags, images};
use crate::model::Tracked;
use crate::order::Effect;
use crate::spec::context::RuleContext;
use crate::spec::plan::{Part, Plan};
use crate::spec::stop::{Stop, Unknown};

/// What any other command does is unknown.
pub(in crate::spec) fn check(cx: &mut RuleContext<'_>, args: Args<'_>) -> Result<Plan, Stop> {
    let linear = |cx: &mut RuleContext<'_>, buffer, offset: usize, size: usize| {
        of_buffer(cx, buffer, Region::linear(offset as u64, size as u64))
    };
    // Reads and writes of rectangles have the same parameters, in structures of two types.
    macro_rules! rectangles {
        ($it:ident, $effect:expr) => {{
            let size = rectangle(cx, $it.region)?;
            let region = pitched(
                cx,
                "buffer",
                $it.buffer_origin,
                size,
                [$it.buffer_row_pitch, $it.buffer_slice_pitch],
            )?;
            let host = pitched(
                cx,
                "host",
                $it.host_origin,
                size,
                [$it.host_row_pitch, $it.host_slice_pitch],
            )?;
            let part = of_buffer(cx, $it.buffer, region)?;
            with_host(cx, part, $effect, $it.ptr, host)
        }};
    }
    Ok(match args {
        Args::EnqueueReadBuffer(it) => {
            let part = linear(cx, it.buffer, it.offset, it.size)?;
            with_host(cx, part, Effect::Reads, it.ptr, Region::linear(0, it.size as u64))
        }
        Args::EnqueueWriteBuffer(it) => {
            let part = linear(cx, it.buffer, it.offset, it.size)?;
            with_host(cx, part, Effect::Writes, it.ptr, Region::linear(0, it.size as u64))
        }
        Args::EnqueueReadBufferRect(it) => rectangles!(it, Effect::Reads),
        Args::EnqueueWriteBufferRect(it) => rectangles!(it, Effect::Writes),
        Args::EnqueueCopyBuffer(it) => {
            let source = linear(cx, it.src_buffer, it.src_offset, it.size)?;
            let target = linear(cx, it.dst_buffer, it.dst_offset, it.size)?;
            copy(cx, source, target)
        }
        Args::EnqueueCopyBufferRect(it) => {
            let size = rectangle(cx, it.region)?;
            let source =
                pitched(cx, "src", it.src_origin, size, [it.src_row_pitch, it.src_slice_pitch])?;
            let target =
                pitched(cx, "dst", it.dst_origin, size, [it.dst_row_pitch, it.dst_slice_pitch])?;
            let (pitches, others) = (source.pitches(), target.pitches());
            if it.src_buffer == it.dst_buffer && pitches[0] != others[0] && pitches[1] != others[1]
            {
                let message = format!(
                    "within one buffer the pitches must agree, but they are {pitches:?} and {others:?}"
                );
                cx.flag(Rule::Pitch, message);
            }
            let (source, target) =
                (of_buffer(cx, it.src_buffer, source)?, of_buffer(cx, it.dst_buffer, target)?);
            copy(cx, source, target)
        }
        Args::EnqueueFillBuffer(it) => {
            operands::check_pattern(cx, it.pattern, ("offset", it.offset), it.size);
            Plan::fill(linear(cx, it.buffer, it.offset, it.size)?)
        }
        Args::EnqueueMapBuffer(it) => {
            if it.size == 0 {
                cx.flag(Rule::InvalidValue, "size is 0");
            }
            let part = linear(cx, it.buffer, it.offset, it.size)?;
            map(cx, part, it.map_flags)?
        }
        Args::EnqueueUnmapMemObject(it) => {
            unmap(cx, &cx.object(it.memobj).ok_or(Unknown)?, it.mapped_ptr)?
        }
        _ => check_on_images(cx, args)?,
    })
}

fn check_on_images(cx: &mut RuleContext<'_>, args: Args<'_>) -> Result<Plan, Stop> {
    Ok(match args {
        Args::EnqueueReadImage(it) => image_with_host(
            cx,
            it.image,
            [it.origin, it.region],
            [it.row_pitch, it.slice_pitch],
            Effect::Reads,
            it.ptr,
        )?,
        Args::EnqueueWriteImage(it) => image_with_host(
            cx,
            it.image,
            [it.origin, it.region],
            [it.input_row_pitch, it.input_slice_pitch],
            Effect::Writes,
            it.ptr,
        )?,
        Args::EnqueueCopyImage(it) => {
            let size = rectangle(cx, it.region)?;
            let (source, from) = of_image(cx, it.src_image, "src_origin", it.src_origin, size)?;
            let (target, to) = of_image(cx, it.dst_image, "dst_origin", it.dst_origin, size)?;
            if from.format != to.format {
                let [from, to] = [from.format, to.format].map(images::format_name);
                let message = format!("{} is {from}, but {} is {to}", source.memory, target.memory);
                cx.flag(Rule::ImageFormat, message).about(&source.memory).about(&target.memory);
            }
            copy(cx, source, target)
        }
        Args::EnqueueCopyImageToBuffer(it) => {
            let size = rectangle(cx, it.region)?;
            let (source, image) = of_image(cx, it.src_image, "src_origin", it.src_origin, size)?;
            let target = of_buffer(cx, it.dst_buffer, packed(image, it.dst_offset, size))?;
            copy(cx, source, target)
        }
        Args::EnqueueCopyBufferToImage(it) => {
            let size = rectangle(cx, it.region)?;
            let (target, image) = of_image(cx, it.dst_image, "dst_origin", it.dst_origin, size)?;
            let source = of_buffer(cx, it.src_buffer, packed(image, it.src_offset, size))?;
            copy(cx, source, target)
        }
        Args::EnqueueFillImage(it) => {
            if it.fill_color.is_null() {
                cx.unreadable("fill_color", 0);
            }
            let size = rectangle(cx, it.region)?;
            let (part, _) = of_image(cx, it.image, "origin", it.origin, size)?;
            Plan::fill(part)
        }
        Args::EnqueueMapImage(it) => {
            let size = rectangle(cx, it.region)?;
            let (part, image) = of_image(cx, it.image, "origin", it.origin, size)?;
            if it.image_row_pitch.is_null() {
                cx.unreadable("image_row_pitch", 0);
            } else if it.image_slice_pitch.is_null() && image.has_slices() {
                cx.flag(
                    Rule::BadPointer,
                    format!("image_slice_pitch is NULL, but {} is {}", part.memory, image.noun()),
                );
            }
            map(cx, part, it.map_flags)?
        }
        _ => return Err(Stop::Unknown),
    })
}

fn packed(image: Image, offset: usize, size: [u64; 3]) -> Region {
    Region::linear(offset as u64, size.into_iter().fold(image.pixel, u64::saturating_mul))
}

fn image_with_host(
    cx: &mut RuleContext<'_>,
    image: Mem,
    [origin, region]: [In<'_, usize>; 2],
    pitches: [usize; 2],
    effect: Effect,
    host: Address,
) -> Result<Plan, Stop> {
    let size = rectangle(cx, region)?;
    let (part, image) = of_image(cx, image, "origin", origin, size)?;
    if pitches[1] != 0 && !image.has_slices() {
        cx.flag(
            Rule::Pitch,
            format!("the slice pitch is {}, but for {} it must be 0", pitches[1], image.noun()),
        );
    }
    let bytes = images::host_region(cx, image, size, pitches.map(|pitch| pitch as u64));
    Ok(with_host(cx, part, effect, host, bytes))
}

fn with_host(
    cx: &mut RuleContext<'_>,
    part: Part,
    effect: Effect,
    host: Address,
    bytes: Region,
) -> Plan {
    // A program that moves no bytes often has no memory for them.
    if bytes.length() > 0 {
        operands::check_host_pointer(cx, "ptr", host);
    }
    operands::check_host_access(cx, &part.memory, !effect.is_write(), effect.is_write());
    Plan::transfer(part, effect, host, bytes)
}

fn copy(cx: &mut RuleContext<'_>, source: Part, target: Part) -> Plan {
    if let Some(from) = source.memory.data.memory()
        && let Some(to) = target.memory.data.memory()
        && source.memory.data.own.shares_bytes_with(&target.memory.data.own)
        && source.region.overlaps(target.region)
    {
        let [from, to] = [(&source, from.offset), (&target, to.offset)].map(|(part, offset)| {
            let span = part.region.span();
            format!("bytes {} to {} of {}", span.start - offset, span.end - offset - 1, part.memory)
        });
        let message = format!("the source, in {from}, overlaps the destination, in {to}");
        cx.flag(Rule::CopyOverlap, message).about(&source.memory).about(&target.memory);
    }
    Plan::copy(source, target)
}

pub(super) fn map(cx: &mut RuleContext<'_>, part: Part, flags: u64) -> Result<Plan, Stop> {
    flags::check_map_flags(cx, flags);
    let is_for_writing = flags & (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION) != 0;
    operands::check_host_access(cx, &part.memory, flags & CL_MAP_READ != 0, is_for_writing);
    let storage = part.memory.data.own.storage().ok_or(Unknown)?;
    // Maps of shared virtual memory have no such condition.
    if is_for_writing
        && part.memory.kind == Kind::Mem
        && let Some(other) = storage.mappings.lock().overlapping(part.region, true)
    {
        let message =
            format!("a part of this region of {} is mapped for writing already", part.memory);
        cx.flag(Rule::MapOverlap, message).note("it was mapped", other.caller.site);
    }
    Ok(Plan::map(part, flags))
}

pub(super) fn unmap(
    cx: &mut RuleContext<'_>,
    object: &Tracked,
    pointer: Address,
) -> Result<Plan, Stop> {
    let mappings = object.data.own.storage().ok_or(Unknown)?.mappings.lock();
    if let Some(mapping) = mappings.at(object.number, pointer.address() as u64) {
        return Ok(Plan::unmap(object.clone(), mapping.clone()));
    }
    // A function that the layer does not see may have mapped it.
    if has_unseen_functions() {
        return Err(Stop::Unknown);
    }
    if let Some(other) = mappings.any_of(object.number) {
        let start = other.host.start;
        let message =
            format!("{pointer} is not a mapping of {object}, which is mapped at {start:#x}");
        cx.flag(Rule::NotMapped, message).note("it was mapped", other.caller.site);
    } else {
        cx.flag(Rule::NotMapped, format!("{object} is not mapped")).about(object);
    }
    Ok(Plan::default())
}
