//! Making images.

use clmux_check_rules::Rule;
use clmux_kit::cl::*;
use clmux_kit::{Function, ImageDesc, ImageFormat, Kind, Param, names};
use clmux_state::{Image, ImageRequest, Limits, Region};

use super::flags::{self, CORE};
use super::views;
use crate::spec::context::RuleContext;
use crate::spec::handles;
use crate::spec::stop::{Stop, Unknown};
use crate::spec::unseen::UnseenObjects;

pub(in crate::spec) fn format_name(format: ImageFormat) -> String {
    let [order, kind] =
        [format.channel_order, format.channel_data_type].map(|it| names::enumerant(it.into()));
    format!("{order} with {kind}")
}

pub(in crate::spec) fn check(
    cx: &mut RuleContext<'_>,
    unseen: &UnseenObjects,
    request: &ImageRequest,
) -> Result<(), Stop> {
    flags::check_exclusive(cx, request.flags);
    // Imported memory may bring its own format and size.
    if request.has_properties && (request.format.is_none() || request.desc.is_none()) {
        return Err(Stop::Unknown);
    }
    for (name, is_read) in [
        (Param::image_format, request.format.is_some()),
        (Param::image_desc, request.desc.is_some()),
    ] {
        if !is_read {
            cx.unreadable(name.name(), cx.call.number(name).ok_or(Unknown)? as usize);
        }
    }
    let (format, desc) = request.format.zip(request.desc).ok_or(Stop::Broken)?;
    let parent = (!desc.mem_object.is_null()).then(|| {
        let name = || "image_desc->mem_object".into();
        handles::check(
            cx,
            unseen,
            &name,
            Kind::Mem,
            desc.mem_object.into(),
            CL_INVALID_IMAGE_DESCRIPTOR,
        )
    });
    if request.has_properties || request.flags & !CORE != 0 {
        return Err(Stop::Unknown);
    }
    check_format(cx, format);
    if !(CL_MEM_OBJECT_IMAGE2D..=CL_MEM_OBJECT_IMAGE1D_BUFFER).contains(&desc.image_type) {
        cx.flag(
            Rule::InvalidValue,
            format!(
                "image_type is {}, which is no type of image",
                names::enumerant(desc.image_type.into())
            ),
        );
    }
    check_levels(cx, &desc);
    let image = Image::new(format, &desc).ok_or(Unknown)?;
    let Some(parent) = parent else {
        check_without_parent(cx, request, image, &desc);
        return Ok(());
    };
    let parent = parent?;
    // An image made from another takes its size from that.
    if parent.data.memory().is_some_and(|memory| memory.image().is_none()) {
        check_size(cx, image);
        host_region(
            cx,
            image,
            image.extent,
            [desc.row_pitch, desc.slice_pitch].map(|it| it as u64),
        );
    }
    Ok(views::check(cx, request, image, &parent)?)
}

fn check_levels(cx: &mut RuleContext<'_>, desc: &ImageDesc) {
    let (levels, samples) = (desc.num_mip_levels, desc.num_samples);
    if levels != 0 && !cx.has_extension("cl_khr_mipmap_image") {
        let message =
            format!("num_mip_levels is {levels}, but without cl_khr_mipmap_image it must be 0");
        cx.flag(Rule::InvalidValue, message);
    } else if samples != 0 {
        cx.flag(Rule::InvalidValue, format!("num_samples is {samples}, but it must be 0"));
    }
}

fn check_without_parent(
    cx: &mut RuleContext<'_>,
    request: &ImageRequest,
    image: Image,
    desc: &ImageDesc,
) {
    check_size(cx, image);
    let [row, slice] = [desc.row_pitch, desc.slice_pitch].map(|pitch| pitch as u64);
    if cx.call.function() == Function::clCreateImage3D && desc.depth == 1 {
        cx.flag(Rule::ImageSize, "the depth is 1, but for this function it must be more");
    } else if image.kind == CL_MEM_OBJECT_IMAGE1D_BUFFER {
        let message = "image_desc->mem_object is NULL, but a 1D image buffer needs a buffer";
        cx.flag(Rule::InvalidHandle, message);
    } else if request.host.is_null() && [row, slice] != [0, 0] {
        let (which, pitch) = if row != 0 { ("row", row) } else { ("slice", slice) };
        let message = format!("the {which} pitch is {pitch}, but with no host_ptr it must be 0");
        cx.flag(Rule::Pitch, message);
    } else {
        let (bytes, pixel) = (host_region(cx, image, image.extent, [row, slice]), image.pixel);
        if bytes.length() > 0 && row % pixel != 0 {
            let message =
                format!("the row pitch, {row}, is not a multiple of a pixel's {pixel} bytes");
            cx.flag(Rule::Pitch, message);
        } else if image.has_slices() && slice % bytes.pitches()[0] != 0 {
            let row = bytes.pitches()[0];
            let message =
                format!("the slice pitch, {slice}, is not a multiple of the row pitch, {row}");
            cx.flag(Rule::Pitch, message);
        }
        flags::check_host_pointer(cx, request.flags, request.host, bytes.span().end);
    }
}

/// The bytes that `size` pixels take in host memory with these pitches.
pub(super) fn host_region(
    cx: &mut RuleContext<'_>,
    image: Image,
    size: [u64; 3],
    [row, slice]: [u64; 2],
) -> Region {
    let width = size[0].saturating_mul(image.pixel);
    // The images of a 1D array are its slices.
    let size = match image.kind {
        CL_MEM_OBJECT_IMAGE1D_ARRAY => [width, 1, size[1]],
        _ => [width, size[1], size[2]],
    };
    let least_slice = row.max(width).saturating_mul(size[1]);
    if row != 0 && row < width {
        cx.flag(
            Rule::Pitch,
            format!(
                "the row pitch is {row}, but a row of {} pixels takes {width} bytes",
                width / image.pixel
            ),
        );
    } else if image.has_slices() && slice != 0 && slice < least_slice {
        cx.flag(
            Rule::Pitch,
            format!("the slice pitch is {slice}, but a slice takes {least_slice} bytes"),
        );
    }
    Region::new([0; 3], size, [row, slice])
}

#[allow(non_upper_case_globals, reason = "these are the C names")]
fn check_format(cx: &mut RuleContext<'_>, format: ImageFormat) {
    let (order, kind) = (format.channel_order, format.channel_data_type);
    let is_one_of_core = |value, other: std::ops::Range<u32>| value == 0 || other.contains(&value);
    let is_impossible = match kind {
        // Extensions add orders and types, so only a constant of the other sort is surely wrong.
        _ if is_one_of_core(order, CL_SNORM_INT8..CL_MEM_OBJECT_BUFFER)
            || is_one_of_core(kind, CL_R..CL_SNORM_INT8) =>
        {
            true
        }
        _ if !(CL_R..CL_SNORM_INT8).contains(&order) => false,
        CL_UNORM_SHORT_565 | CL_UNORM_SHORT_555 | CL_UNORM_INT_101010 => {
            !matches!(order, CL_RGB | CL_RGBx)
        }
        CL_UNORM_INT_101010_2 => order != CL_RGBA,
        _ => false,
    };
    if is_impossible {
        cx.flag(Rule::ImageFormat, format!("there is no format {}", format_name(format)));
    }
}

fn check_size(cx: &mut RuleContext<'_>, image: Image) {
    let (width, height, array) =
        (CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE2D_MAX_HEIGHT, CL_DEVICE_IMAGE_MAX_ARRAY_SIZE);
    let limits: &[_] = match image.kind {
        CL_MEM_OBJECT_IMAGE1D => &[("width", width)],
        CL_MEM_OBJECT_IMAGE1D_BUFFER => &[("width", CL_DEVICE_IMAGE_MAX_BUFFER_SIZE)],
        CL_MEM_OBJECT_IMAGE1D_ARRAY => &[("width", width), ("array size", array)],
        CL_MEM_OBJECT_IMAGE2D => &[("width", width), ("height", height)],
        CL_MEM_OBJECT_IMAGE2D_ARRAY => {
            &[("width", width), ("height", height), ("array size", array)]
        }
        _ => &[
            ("width", CL_DEVICE_IMAGE3D_MAX_WIDTH),
            ("height", CL_DEVICE_IMAGE3D_MAX_HEIGHT),
            ("depth", CL_DEVICE_IMAGE3D_MAX_DEPTH),
        ],
    };
    let (Ok(devices), driver) = (cx.devices(), cx.call.driver()) else { return };
    for (&(what, query), size) in limits.iter().zip(image.extent) {
        let limit_of =
            |limits: &Limits| driver.info::<usize>(limits.device, query).unwrap_or(0) as u64;
        let Some(most) = devices.iter().map(|limits| limit_of(limits)).max() else { return };
        if size == 0 {
            cx.flag(Rule::ImageSize, format!("the {what} is 0"));
        } else if most != 0 && size > most {
            cx.flag(
                Rule::ImageSize,
                format!("the {what} is {size}, but {} is {most}", names::enumerant(query.into())),
            );
        }
    }
}
