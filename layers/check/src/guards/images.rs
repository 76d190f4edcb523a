//! Images that meet guarded buffers, which rusticl needs help with.
//!
//! It makes an image on a sub-buffer, but cannot give that to a kernel. So its kernels get a substitute,
//! which is kept up to date by copies. Its copies to and from images ignore a sub-buffer's origin.

use std::sync::Arc;

use clmux_kit::args::{
    Args, CreateBuffer, CreateImage, EnqueueCopyBuffer, EnqueueCopyBufferToImage,
    EnqueueCopyImageToBuffer, SetKernelArg,
};
use clmux_kit::{
    Address, Call, Driver, Event, ImageDesc, In, Kind, Mem, Object, Out, Outcome, Plain,
};

use super::buffers::Buffers;
use super::entry::{Entry, Guard, Substitute};
use super::zones::MARGIN;
use crate::model::{Data, ImageRequest, KERNEL_ACCESS, Model};
use crate::spec::Plan;

/// `None` leaves the call to the driver, as it is.
pub(super) fn create_image(
    buffers: &'static Buffers,
    call: &Call,
    model: &Model,
) -> Option<Outcome> {
    let request = ImageRequest::of(call)?;
    let buffer = request.desc?.mem_object;
    let guard = buffers.guard(buffer)?;
    let needs_substitute = is_rusticl(&*model.get(request.context)?)?;
    let made = call.forward();
    buffers.note_made_from(buffer, &guard, &made);
    if let Some(image) = made.object().ok().filter(|_| needs_substitute)
        && let Some(substitute) = substitute(buffers.driver, &request, guard)
    {
        buffers.add_dependent(buffer, image, Entry::Copied(substitute.into()));
    }
    Some(made)
}

fn is_rusticl(context: &Object<Data>) -> Option<bool> {
    Some(context.data.context()?.devices.first()?.platform_name == "rusticl")
}

/// Makes a copy between an image and a buffer by way of the whole. `None` leaves it as it is.
pub(super) fn copy_with_image(buffers: &Buffers, call: &Call, model: &Model) -> Option<Outcome> {
    let in_whole = |buffer: Mem, offset: usize, pixels: In<'_, usize>, image: Mem| {
        let (object, image) = (model.get(buffer)?, model.get(image)?);
        let (memory, pixel) = (object.data.memory()?, image.data.memory()?.image()?.pixel);
        let size =
            pixels.to_vec()?.into_iter().fold(pixel, |size, it| size.saturating_mul(it as u64));
        // What does not fit is left for the driver to refuse.
        let fits = size.saturating_add(offset as u64) <= memory.size;
        let root =
            if let Entry::SubBuffer { of, .. } = buffers.entry(buffer)? { of } else { buffer };
        let guard = buffers.guard(root).filter(|_| {
            fits && object.ancestor(Kind::Context).and_then(is_rusticl) == Some(true)
        })?;
        Some((*guard.whole, MARGIN + memory.offset as usize + offset))
    };
    match call.args() {
        Args::EnqueueCopyBufferToImage(it) => {
            let (src_buffer, src_offset) =
                in_whole(it.src_buffer, it.src_offset, it.region, it.dst_image)?;
            Some(call.forward_with(EnqueueCopyBufferToImage { src_buffer, src_offset, ..it }))
        }
        Args::EnqueueCopyImageToBuffer(it) => {
            let (dst_buffer, dst_offset) =
                in_whole(it.dst_buffer, it.dst_offset, it.region, it.src_image)?;
            Some(call.forward_with(EnqueueCopyImageToBuffer { dst_buffer, dst_offset, ..it }))
        }
        _ => None,
    }
}

fn substitute(driver: Driver, request: &ImageRequest, guard: Arc<Guard>) -> Option<Substitute> {
    let (ImageRequest { context, flags, .. }, host_ptr) = (*request, Address::NULL);
    let made = driver.call(CreateBuffer {
        context,
        flags: guard.flags & KERNEL_ACCESS,
        size: guard.zones.size,
        host_ptr,
    });
    let buffer = driver.adopt(made.object().ok()?);
    let (desc, format) = (ImageDesc { mem_object: *buffer, ..request.desc? }, request.format?);
    let (image_format, image_desc) = ((&format).into(), (&desc).into());
    let made = driver.call(CreateImage { context, flags, image_format, image_desc, host_ptr });
    Some(Substitute { image: driver.adopt(made.object().ok()?), buffer, guard })
}

/// Gives the kernel an image's substitute. `None` leaves the call to the driver, as it is.
pub(super) fn set_argument(buffers: &Buffers, call: &Call, image: Mem) -> Option<Outcome> {
    let (Entry::Copied(substitute), Args::SetKernelArg(args)) =
        (buffers.entry(image)?, call.args())
    else {
        return None;
    };
    Some(call.forward_with(SetKernelArg {
        arg_value: Mem::bytes_of(&[*substitute.image]).into(),
        ..args
    }))
}

/// The substitutes that a launch uses, each with whether it may be written.
#[derive(Default)]
pub(crate) struct Copies(Vec<(Arc<Substitute>, bool)>);

impl Copies {
    /// Brings the substitutes up to date. rusticl runs a queue's commands in order.
    pub(crate) fn before_launch(buffers: &Buffers, call: &Call, plan: &Plan) -> Self {
        let images = plan.touches.iter().filter(|touch| {
            touch.memory.data.memory().is_some_and(|memory| memory.image().is_some())
        });
        let substitutes =
            images.filter_map(|touch| match buffers.entry(touch.memory.handle.cast())? {
                Entry::Copied(substitute) => Some((substitute, touch.effect.is_write())),
                _ => None,
            });
        let copies = Self(substitutes.collect());
        for (substitute, _) in &copies.0 {
            copy(
                call,
                [(*substitute.guard.whole, MARGIN), (*substitute.buffer, 0)],
                substitute,
                &call.wait_list().unwrap_or_default(),
            );
        }
        copies
    }

    pub(crate) fn after_launch(self, call: &Call) {
        for (substitute, _) in self.0.iter().filter(|(_, is_written)| *is_written) {
            copy(
                call,
                [(*substitute.buffer, 0), (*substitute.guard.whole, MARGIN)],
                substitute,
                &[],
            );
        }
    }
}

fn copy(
    call: &Call,
    [(src_buffer, src_offset), (dst_buffer, dst_offset)]: [(Mem, usize); 2],
    substitute: &Substitute,
    after: &[Event],
) {
    call.driver().call(EnqueueCopyBuffer {
        command_queue: call.first().unwrap_or_default(),
        src_buffer,
        dst_buffer,
        src_offset,
        dst_offset,
        size: substitute.guard.zones.size,
        num_events_in_wait_list: after.len() as u32,
        event_wait_list: after.into(),
        event: Out::NULL,
    });
}
