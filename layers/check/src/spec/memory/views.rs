//! Images that are made from a buffer or from another image, and show its bytes.

use clmux_check_rules::Rule;
use clmux_kit::cl::*;
use clmux_kit::{Kind, names};
use clmux_state::{Image, ImageRequest, Memory};

use super::flags;
use crate::model::Tracked;
use crate::spec::context::RuleContext;
use crate::spec::handles;
use crate::spec::stop::Unknown;

/// Drivers differ on which of these they give for an image that does not suit its source.
const UNSUITABLE: &[cl_int] = &[
    CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
    CL_INVALID_IMAGE_DESCRIPTOR,
    CL_INVALID_IMAGE_SIZE,
    CL_INVALID_OPERATION,
    CL_INVALID_VALUE,
];

/// Each of these channel orders may show the pixels of the other.
const TWIN_ORDERS: [[u32; 2]; 5] = [
    [CL_sBGRA, CL_BGRA],
    [CL_sRGBA, CL_RGBA],
    [CL_sRGB, CL_RGB],
    [CL_sRGBx, CL_RGBx],
    [CL_DEPTH, CL_R],
];

pub(super) fn check(
    cx: &mut RuleContext<'_>,
    request: &ImageRequest,
    image: Image,
    parent: &Tracked,
) -> Result<(), Unknown> {
    handles::check_same_context(cx, &cx.first(Kind::Context).ok_or(Unknown)?, parent);
    flags::check_inherited(cx, parent, request.flags);
    flags::check_host_pointer(cx, request.flags, request.host, 0);
    let memory = parent.data.memory().ok_or(Unknown)?;
    cx.about(parent, |cx| match memory.image() {
        Some(original) => {
            check_on_image(cx, image, parent, original);
            Ok(())
        }
        None => check_on_buffer(cx, image, parent, memory),
    })
}

fn check_on_image(cx: &mut RuleContext<'_>, image: Image, parent: &Tracked, original: Image) {
    let kinds = [image, original].map(|it| it.format.channel_data_type);
    let orders = [image, original].map(|it| it.format.channel_order);
    let named = |pair: [u32; 2]| pair.map(|it| names::enumerant(it.into()));
    if [image.kind, original.kind] != [CL_MEM_OBJECT_IMAGE2D; 2] {
        let message = format!(
            "{} cannot be made from {parent}, {}: both must be 2D images",
            image.noun(),
            original.noun()
        );
        cx.flag(Rule::ImageSource, message);
    } else if image.extent != original.extent {
        let message = format!(
            "the size is {:?}, but that of {parent} is {:?}",
            &image.extent[..2],
            &original.extent[..2]
        );
        cx.flag(Rule::ImageSource, message);
    } else if kinds[0] != kinds[1] {
        let [own, others] = named(kinds);
        cx.flag(
            Rule::ImageSource,
            format!("the channels are {own}, but those of {parent} are {others}"),
        );
    } else if orders[0] != orders[1]
        && !TWIN_ORDERS.iter().any(|twins| orders.iter().all(|it| twins.contains(it)))
    {
        let [own, others] = named(orders);
        cx.flag(
            Rule::ImageSource,
            format!("{own} cannot show the pixels of {parent}, which is {others}"),
        );
    }
}

fn check_on_buffer(
    cx: &mut RuleContext<'_>,
    image: Image,
    parent: &Tracked,
    memory: &Memory,
) -> Result<(), Unknown> {
    let is_plane = image.kind == CL_MEM_OBJECT_IMAGE2D;
    let row_pitch = image.bytes([0; 3], image.extent).pitches()[0];
    // The last row of a 2D image has its padding too.
    let size = if is_plane { row_pitch.saturating_mul(image.extent[1]) } else { image.size() };
    if !is_plane
        && image.kind != CL_MEM_OBJECT_IMAGE1D_BUFFER
        && !cx.has_extension("cl_ext_image_from_buffer")
    {
        let message = format!(
            "{} cannot be made from a buffer without cl_ext_image_from_buffer",
            image.noun()
        );
        cx.flag(Rule::ImageSource, message);
    } else if size > memory.size {
        let message = format!("the image takes {size} bytes, but {parent} has {}", memory.size);
        cx.flag(Rule::ImageSize, message);
    } else if is_plane {
        check_alignment(cx, image.pixel, row_pitch, parent, memory.host)?;
    }
    Ok(())
}

/// For a 2D image on a buffer, which lies at `host` if that is the program's memory.
fn check_alignment(
    cx: &mut RuleContext<'_>,
    pixel: u64,
    row_pitch: u64,
    parent: &Tracked,
    host: Option<usize>,
) -> Result<(), Unknown> {
    let (devices, driver) = (cx.devices()?, cx.call.driver());
    let bytes_for = |query| {
        let pixels =
            devices.iter().filter_map(|it| driver.info::<u32>(it.device, query).ok()).max();
        u64::from(pixels.unwrap_or(0)) * pixel
    };
    let rows = bytes_for(CL_DEVICE_IMAGE_PITCH_ALIGNMENT);
    if rows == 0 {
        cx.flag(Rule::Unsupported, "no device of the context makes 2D images from buffers")
            .only_if_refused(UNSUITABLE);
        return Ok(());
    }
    let start = bytes_for(CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT).max(1);
    // With that extension, a format may need less than the device's figures.
    let may_need_less = cx.has_extension("cl_ext_image_requirements_info");
    let finding = if !row_pitch.is_multiple_of(rows) {
        let message = format!(
            "the row pitch, {row_pitch}, is not a multiple of the {rows} bytes that CL_DEVICE_IMAGE_PITCH_ALIGNMENT requires"
        );
        cx.flag(Rule::Pitch, message)
    } else if let Some(host) = host.filter(|&host| !(host as u64).is_multiple_of(start)) {
        let message = format!(
            "{parent} lies at {host:#x}, which is not a multiple of the {start} bytes that CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT requires"
        );
        cx.flag(Rule::ImageSource, message)
    } else {
        return Ok(());
    };
    if may_need_less {
        finding.only_if_refused(UNSUITABLE);
    }
    Ok(())
}
