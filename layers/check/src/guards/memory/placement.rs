//! Putting a new buffer between two guard zones.

use std::sync::Arc;

use clmux_check_rules::Note;
use clmux_kit::args::CreateSubBuffer;
use clmux_kit::cl::*;
use clmux_kit::{Address, BufferRegion, Driver, HostBlock, Mem, Retained};
use clmux_state::{BufferRequest, HOST_ACCESS, KERNEL_ACCESS, Limits, SubBuffers};

use crate::guards::zones::{MARGIN, Zones};
use crate::model::Model;

pub(super) const ALLOC_OR_COPY: u64 = CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

/// The whole, and the program's part of it.
type Made = (Retained<Mem>, Retained<Mem>);

/// How the program's buffer lies between its zones.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Placement {
    /// Only for the drivers on which that is known to work.
    SubBuffer,
    /// A sub-buffer with no zone before it, so that the whole can bear its images.
    AtStart,
    /// Both buffers are in the layer's memory, and the program's is an ordinary one.
    HostMemory,
}

impl Placement {
    /// `None` for a buffer that never gets zones, or that the driver is to refuse in its own way.
    /// The error is for the user, who would expect zones here.
    pub(super) fn of(request: &BufferRequest, model: &Model) -> Option<Result<Self, Note>> {
        let BufferRequest { context, flags, size, host, has_properties } = *request;
        let has_other_flags = flags & !(KERNEL_ACCESS | HOST_ACCESS | ALLOC_OR_COPY) != 0;
        let is_valid = size > 0
            && (flags & HOST_ACCESS).count_ones() <= 1
            && host.is_null() == (flags & CL_MEM_COPY_HOST_PTR == 0);
        let context =
            model.get(context).filter(|_| is_valid && !has_other_flags && !has_properties)?;
        let (context, whole_size) =
            (context.data.context()?, (size as usize).checked_add(2 * MARGIN)? as u64);
        let all =
            |holds: &dyn Fn(&Limits) -> bool| context.devices.iter().all(|device| holds(device));
        if !all(&|it| {
            it.version >= [1, 2] && it.alignment <= MARGIN as u64 && whole_size <= it.allocation
        }) {
            return None;
        }

        // A driver moves a buffer between devices without the zones around it.
        Some(if context.uses_several_devices() {
            Err(Note::SeveralDevices)
        } else if all(&|it| it.quirks.sub_buffers == SubBuffers::Sound) {
            Ok(Self::SubBuffer)
        } else if all(&|it| it.quirks.sub_buffers == SubBuffers::LoseOrigin) {
            Ok(Self::AtStart)
        } else if all(&|it| it.quirks.is_host) {
            Ok(Self::HostMemory)
        } else {
            Err(Note::UnknownDriver)
        })
    }

    /// Where the program's buffer begins in the whole.
    pub(super) fn start(self) -> usize {
        if self == Self::AtStart { 0 } else { MARGIN }
    }

    pub(super) fn make(
        self,
        driver: Driver,
        request: &BufferRequest,
        zones: &Zones,
    ) -> Option<Made> {
        match self {
            Self::SubBuffer | Self::AtStart => as_sub_buffer(driver, request, zones),
            Self::HostMemory => in_host_memory(driver, request, zones),
        }
    }
}

fn as_sub_buffer(driver: Driver, request: &BufferRequest, zones: &Zones) -> Option<Made> {
    let BufferRequest { context, host, .. } = *request;
    let flags = request.flags & !HOST_ACCESS;
    let whole = if host.is_null() {
        driver.buffer(context, flags, zones.size + 2 * MARGIN).ok()?
    } else {
        driver.buffer_with(context, flags, between_zones(zones, host)?.bytes_mut()).ok()?
    };
    let part = driver.create(CreateSubBuffer {
        buffer: *whole,
        flags: request.flags & HOST_ACCESS,
        buffer_create_type: CL_BUFFER_CREATE_TYPE_REGION,
        buffer_create_info: (&BufferRegion { origin: zones.start, size: zones.size }).into(),
    });
    Some((whole, part.ok()?))
}

fn in_host_memory(driver: Driver, request: &BufferRequest, zones: &Zones) -> Option<Made> {
    let (block, end) = (Arc::new(between_zones(zones, request.host)?), MARGIN + zones.size);
    let buffer =
        |flags: u64, part| block.buffer(driver, request.context, flags & !ALLOC_OR_COPY, part).ok();
    // PoCL adds the default only where there is no flag at all.
    let flags = if request.flags == 0 { CL_MEM_READ_WRITE } else { request.flags };
    Some((buffer(flags & !HOST_ACCESS, 0..end + MARGIN)?, buffer(flags, MARGIN..end)?))
}

/// A copy of the program's bytes, if it has given any, with a zone on each side.
fn between_zones(zones: &Zones, host: Address) -> Option<HostBlock> {
    let mut block = HostBlock::new(zones.size + 2 * MARGIN)?;
    let (bytes, zone) = (block.bytes_mut(), zones.pattern().repeat(MARGIN / zones.pattern().len()));
    zones.offsets().into_iter().for_each(|offset| bytes[offset..][..MARGIN].copy_from_slice(&zone));
    if !host.is_null() {
        host.read_into(0, &mut bytes[zones.start..][..zones.size])?;
    }
    Some(block)
}
