//! Buffers, images and shared virtual memory.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use clmux_kit::cl::*;
use clmux_kit::{ImageDesc, ImageFormat, Site};
use parking_lot::Mutex;

use super::mappings::Mappings;
use crate::order::History;
use crate::region::Region;
use crate::report::Caller;

pub(crate) const KERNEL_ACCESS: u64 = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
pub(crate) const HOST_ACCESS: u64 =
    CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;

pub(crate) struct Memory {
    pub(crate) shape: Shape,
    /// With those that it inherits.
    pub(crate) flags: u64,
    pub(crate) storage: Arc<Storage>,
    /// Its bytes within the storage.
    pub(crate) offset: u64,
    pub(crate) size: u64,
}

#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Buffer,
    SubBuffer,
    Image(Image),
    Svm,
}

/// The bytes that a buffer shares with its sub-buffers and with the images made from them.
#[derive(Default)]
pub(crate) struct Storage {
    /// How many commands of unknown effect had been enqueued when it was made.
    pub(crate) unknown_commands: u64,
    /// From the first byte that may have been written to the last.
    pub(crate) written: Mutex<Range<u64>>,
    /// The first place that read it before that. Other places would only repeat the warning.
    pub(crate) read_unwritten_at: OnceLock<Site>,
    pub(crate) mappings: Mutex<Mappings>,
    pub(crate) history: Mutex<History<Accessor>>,
}

impl Storage {
    pub(crate) fn note_written(&self, bytes: Range<u64>) {
        let mut written = self.written.lock();
        if written.is_empty() {
            *written = bytes;
        } else if !bytes.is_empty() {
            *written = written.start.min(bytes.start)..written.end.max(bytes.end);
        }
    }
}

/// The command that uses a piece of memory, as a report names it.
#[derive(Clone)]
pub(crate) struct Accessor {
    pub(crate) caller: Caller,
    pub(crate) kernel: Option<Arc<str>>,
    /// The number of its queue.
    pub(crate) queue: u64,
    /// The name of the object through which it uses the memory, by its kind and number.
    pub(crate) memory: (&'static str, u64),
}

impl Memory {
    pub(crate) fn whole(&self) -> Region {
        Region::linear(self.offset, self.size)
    }

    pub(crate) fn image(&self) -> Option<Image> {
        if let Shape::Image(image) = self.shape { Some(image) } else { None }
    }

    /// `a buffer`, or the image's type.
    pub(crate) fn noun(&self) -> &'static str {
        match self.shape {
            Shape::Buffer | Shape::SubBuffer => "a buffer",
            Shape::Image(image) => image.noun(),
            Shape::Svm => "shared virtual memory",
        }
    }

    pub(crate) fn is_fine_grained(&self) -> bool {
        matches!(self.shape, Shape::Svm) && self.flags & CL_MEM_SVM_FINE_GRAIN_BUFFER != 0
    }

    /// The flags of an object that is made from this one with `flags`.
    pub(super) fn passed_on(&self, flags: u64) -> u64 {
        let inherited = |group| if flags & group == 0 { self.flags & group } else { 0 };
        flags | inherited(KERNEL_ACCESS) | inherited(HOST_ACCESS)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Image {
    pub(crate) kind: u32,
    pub(crate) format: ImageFormat,
    pub(crate) pixel: u64,
    /// Along the three numbers of an origin, of which an array's index is the last that is used.
    pub(crate) extent: [u64; 3],
    /// Zero unless it lies in a buffer.
    pub(crate) row_pitch: u64,
}

impl Image {
    /// `None` for a type, a format or mipmaps that come from an extension.
    pub(crate) fn new(format: ImageFormat, desc: &ImageDesc) -> Option<Self> {
        let extent = match desc.image_type {
            CL_MEM_OBJECT_IMAGE1D | CL_MEM_OBJECT_IMAGE1D_BUFFER => [desc.width, 1, 1],
            CL_MEM_OBJECT_IMAGE1D_ARRAY => [desc.width, desc.array_size, 1],
            CL_MEM_OBJECT_IMAGE2D => [desc.width, desc.height, 1],
            CL_MEM_OBJECT_IMAGE2D_ARRAY => [desc.width, desc.height, desc.array_size],
            CL_MEM_OBJECT_IMAGE3D => [desc.width, desc.height, desc.depth],
            _ => return None,
        };
        Some(Self {
            kind: desc.image_type,
            format,
            pixel: pixel_size(format).filter(|_| desc.num_mip_levels <= 1)?,
            extent: extent.map(|size| size as u64),
            row_pitch: if desc.mem_object.is_null() { 0 } else { desc.row_pitch as u64 },
        })
    }

    /// The bytes of some pixels, as if the image lay in memory row by row.
    pub(crate) fn bytes(self, origin: [u64; 3], size: [u64; 3]) -> Region {
        let in_bytes = |[x, y, z]: [u64; 3]| [x.saturating_mul(self.pixel), y, z];
        let row_pitch = self.row_pitch.max(in_bytes(self.extent)[0]);
        Region::new(
            in_bytes(origin),
            in_bytes(size),
            [row_pitch, row_pitch.saturating_mul(self.extent[1])],
        )
    }

    /// Whether host memory for it has a slice pitch.
    pub(crate) fn has_slices(self) -> bool {
        matches!(
            self.kind,
            CL_MEM_OBJECT_IMAGE3D | CL_MEM_OBJECT_IMAGE2D_ARRAY | CL_MEM_OBJECT_IMAGE1D_ARRAY
        )
    }

    pub(crate) fn size(self) -> u64 {
        self.bytes([0; 3], self.extent).span().end
    }

    pub(crate) fn noun(self) -> &'static str {
        match self.kind {
            CL_MEM_OBJECT_IMAGE1D => "a 1D image",
            CL_MEM_OBJECT_IMAGE1D_BUFFER => "a 1D image buffer",
            CL_MEM_OBJECT_IMAGE1D_ARRAY => "a 1D image array",
            CL_MEM_OBJECT_IMAGE2D => "a 2D image",
            CL_MEM_OBJECT_IMAGE2D_ARRAY => "a 2D image array",
            _ => "a 3D image",
        }
    }
}

/// If an object made with `flags` would allow what its parent forbids: the parent's flag, and its own.
pub(crate) fn widened(parent: u64, flags: u64) -> Option<(u64, u64)> {
    [(KERNEL_ACCESS, CL_MEM_READ_WRITE), (HOST_ACCESS, 0)].into_iter().find_map(
        |(group, widest)| {
            let (parents, own) = (parent & group, flags & group);
            let is_narrower = [0, widest].contains(&parents)
                || [0, parents, CL_MEM_HOST_NO_ACCESS].contains(&own);
            (!is_narrower).then_some((parents, own))
        },
    )
}

/// `None` for a format that is not the core specification's.
#[allow(non_upper_case_globals, reason = "these are the C names")]
fn pixel_size(format: ImageFormat) -> Option<u64> {
    let channels = match format.channel_order {
        CL_R | CL_A | CL_DEPTH | CL_INTENSITY | CL_LUMINANCE => 1,
        CL_RG | CL_RA | CL_Rx => 2,
        CL_RGB | CL_RGx | CL_sRGB => 3,
        CL_RGBA | CL_BGRA | CL_ARGB | CL_ABGR | CL_RGBx | CL_sRGBA | CL_sBGRA | CL_sRGBx => 4,
        _ => return None,
    };
    Some(match format.channel_data_type {
        CL_UNORM_SHORT_565 | CL_UNORM_SHORT_555 => 2,
        CL_UNORM_INT_101010 | CL_UNORM_INT_101010_2 => 4,
        CL_SNORM_INT8 | CL_UNORM_INT8 | CL_SIGNED_INT8 | CL_UNSIGNED_INT8 => channels,
        CL_SNORM_INT16 | CL_UNORM_INT16 | CL_SIGNED_INT16 | CL_UNSIGNED_INT16 | CL_HALF_FLOAT => {
            2 * channels
        }
        CL_SIGNED_INT32 | CL_UNSIGNED_INT32 | CL_FLOAT => 4 * channels,
        _ => return None,
    })
}
