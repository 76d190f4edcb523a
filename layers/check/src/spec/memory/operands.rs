//! One side of a transfer: a part of a buffer, of an image, or of host memory.

use clmux_check_rules::Rule;
use clmux_kit::cl::*;
use clmux_kit::{Address, In, Kind, Mem};
use clmux_state::{Image, Region, Shape};

use super::flags;
use crate::model::Tracked;
use crate::spec::context::RuleContext;
use crate::spec::plan::Part;
use crate::spec::stop::{Stop, Unknown};

/// The size of a rectangle, in bytes or in pixels.
pub(super) fn rectangle(cx: &mut RuleContext<'_>, region: In<'_, usize>) -> Result<[u64; 3], Stop> {
    let size = cx.three("region", region)?;
    if size.contains(&0) {
        cx.flag(
            Rule::InvalidValue,
            format!("region is {size:?}, but none of its sizes may be 0; an unused one is 1"),
        );
    }
    Ok(size)
}

/// A rectangle of bytes. `side` is how the names of its parameters begin.
pub(super) fn pitched(
    cx: &mut RuleContext<'_>,
    side: &str,
    origin: In<'_, usize>,
    size: [u64; 3],
    pitches: [usize; 2],
) -> Result<Region, Stop> {
    let origin = cx.three(&format!("{side}_origin"), origin)?;
    let [row, slice] = pitches.map(|pitch| pitch as u64);
    let real_row = if row == 0 { size[0].max(1) } else { row };
    let least_slice = real_row.saturating_mul(size[1]);
    if real_row < size[0] {
        cx.flag(Rule::Pitch, format!("{side}_row_pitch is {row}, but a row has {} bytes", size[0]));
    } else if slice != 0 && slice < least_slice {
        cx.flag(
            Rule::Pitch,
            format!(
                "{side}_slice_pitch is {slice}, but {} rows of {real_row} bytes take {least_slice}",
                size[1]
            ),
        );
    } else if slice % real_row != 0 {
        cx.flag(
            Rule::Pitch,
            format!("{side}_slice_pitch, {slice}, is not a multiple of the row pitch, {real_row}"),
        );
    }
    Ok(Region::new(origin, size, [row, slice]))
}

pub(super) fn of_buffer(
    cx: &mut RuleContext<'_>,
    buffer: Mem,
    region: Region,
) -> Result<Part, Unknown> {
    let object = cx.object(buffer).ok_or(Unknown)?;
    let memory = object.data.memory().ok_or(Unknown)?;
    if memory.image().is_some() {
        let message = format!("{object} is {}, where a buffer is wanted", memory.noun());
        cx.refuse(Rule::WrongKind, CL_INVALID_MEM_OBJECT, message).about(&object);
    }
    check_within(cx, &object, region);
    check_alignment(cx, &object, || object.to_string());
    Ok(Part { region: region.moved(memory.offset), memory: object })
}

pub(super) fn check_within(cx: &mut RuleContext<'_>, object: &Tracked, region: Region) {
    let span = region.span();
    if let Some(memory) = object.data.memory()
        && span.end > memory.size
    {
        let what = if region.length() == span.end - span.start || span.end == u64::MAX {
            format!("{} bytes from offset {}", region.length(), span.start)
        } else {
            format!("the rows from offset {} to {}", span.start, span.end)
        };
        let message = format!("{what} do not fit in {object}, which has {} bytes", memory.size);
        cx.flag(Rule::OutOfBounds, message).about(object);
    }
}

/// A sub-buffer may suit one device of its context and not another.
pub(in crate::spec) fn check_alignment(
    cx: &mut RuleContext<'_>,
    object: &Tracked,
    subject: impl FnOnce() -> String,
) {
    if let Some(memory) = object.data.memory()
        && let (Shape::SubBuffer, origin) = (memory.shape, memory.offset)
        && let Some(queue) = cx.queue()
        && let Some(device) = queue.data.queue().map(|queue| &queue.device)
        && origin % device.alignment != 0
        && cx.devices().is_ok_and(|all| all.iter().any(|other| origin % other.alignment == 0))
    {
        let message = format!(
            "{} begins at {origin}, but {:?} needs a multiple of {} bytes",
            subject(),
            device.name,
            device.alignment
        );
        cx.flag(Rule::SubBufferAlignment, message).about(object);
    }
}

/// `name` is that of the origin's parameter.
pub(super) fn of_image(
    cx: &mut RuleContext<'_>,
    image: Mem,
    name: &str,
    origin: In<'_, usize>,
    size: [u64; 3],
) -> Result<(Part, Image), Stop> {
    let (origin, object) = (cx.three(name, origin)?, cx.object(image).ok_or(Unknown)?);
    let memory = object.data.memory().ok_or(Unknown)?;
    let Some(image) = memory.image() else {
        cx.refuse(
            Rule::WrongKind,
            CL_INVALID_MEM_OBJECT,
            format!("{object} is a buffer, where an image is wanted"),
        )
        .about(&object);
        return Err(Stop::Broken);
    };
    if (0..3).any(|axis| origin[axis].saturating_add(size[axis]) > image.extent[axis]) {
        let message = format!(
            "{size:?} pixels from {origin:?} do not fit in {object}, {} of {:?}",
            image.noun(),
            image.extent
        );
        cx.flag(Rule::OutOfBounds, message).about(&object);
    }
    Ok((Part { region: image.bytes(origin, size).moved(memory.offset), memory: object }, image))
}

pub(super) fn check_host_pointer(cx: &mut RuleContext<'_>, name: &str, host: Address) {
    if host.is_null() {
        cx.unreadable(name, 0);
    } else if let Some(object) = cx.model.objects.of_kind_at(Kind::Mem, host.address()) {
        let message = format!("{name} is {object}, where host memory is wanted");
        cx.refuse(Rule::WrongKind, CL_INVALID_VALUE, message).about(&object);
    }
}

pub(super) fn check_host_access(
    cx: &mut RuleContext<'_>,
    object: &Tracked,
    reads: bool,
    writes: bool,
) {
    let Some(memory) = object.data.memory() else { return };
    for (is_done, forbidding, verb) in
        [(reads, CL_MEM_HOST_WRITE_ONLY, "read"), (writes, CL_MEM_HOST_READ_ONLY, "write")]
    {
        let forbidding = memory.flags & (forbidding | CL_MEM_HOST_NO_ACCESS);
        if is_done && forbidding != 0 {
            let message =
                format!("the host cannot {verb} {object}, which is {}", flags::named(forbidding));
            cx.flag(Rule::HostAccess, message).about(object);
        }
    }
}

/// `start` is an offset or an address.
pub(super) fn check_pattern(
    cx: &mut RuleContext<'_>,
    pattern: In<'_, u8>,
    (name, start): (&str, usize),
    size: usize,
) {
    let unit = pattern.len();
    if !unit.is_power_of_two() || unit > 128 {
        cx.flag(
            Rule::FillPattern,
            format!("pattern_size is {unit}, and not a power of two up to 128"),
        );
    } else if pattern.is_null() {
        cx.unreadable("pattern", 0);
    } else if let Some((name, value)) =
        [(name, start), ("size", size)].into_iter().find(|it| it.1 % unit != 0)
    {
        cx.flag(
            Rule::FillPattern,
            format!("{name}, {value}, is not a multiple of pattern_size, {unit}"),
        );
    }
}
