//! Buffers, images and shared virtual memory.

use clmux_kit::cl::*;
use clmux_kit::{Address, ImageDesc, ImageFormat, Mem};

use super::region::Region;

pub const KERNEL_ACCESS: u64 = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
pub const HOST_ACCESS: u64 = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;

pub struct Memory {
    pub shape: Shape,
    /// With those that it inherits.
    pub flags: u64,
    /// The object that it is made from, and whose bytes it shares.
    pub made_from: Option<Mem>,
    /// Its bytes, within those of the object that has them.
    pub offset: u64,
    pub size: u64,
    /// Where its first byte lies, if it has `CL_MEM_USE_HOST_PTR` or inherits that.
    pub host: Option<usize>,
}

#[derive(Clone, Copy)]
pub enum Shape {
    Buffer,
    SubBuffer,
    Image(Image),
    Svm,
}

impl Memory {
    pub fn whole(&self) -> Region {
        Region::linear(self.offset, self.size)
    }

    pub fn image(&self) -> Option<Image> {
        if let Shape::Image(image) = self.shape { Some(image) } else { None }
    }

    /// `a buffer`, or the image's type.
    pub fn noun(&self) -> &'static str {
        match self.shape {
            Shape::Buffer | Shape::SubBuffer => "a buffer",
            Shape::Image(image) => image.noun(),
            Shape::Svm => "shared virtual memory",
        }
    }

    pub fn is_fine_grained(&self) -> bool {
        matches!(self.shape, Shape::Svm) && self.flags & CL_MEM_SVM_FINE_GRAIN_BUFFER != 0
    }

    /// An object that has bytes of its own.
    pub(crate) fn new(shape: Shape, flags: u64, size: u64) -> Self {
        Self { shape, flags, made_from: None, offset: 0, size, host: None }
    }

    /// The same, made with `host` as its `host_ptr`.
    pub(crate) fn given(self, host: Address) -> Self {
        Self { host: (self.flags & CL_MEM_USE_HOST_PTR != 0).then_some(host.address()), ..self }
    }

    /// `part` as it is when made at `origin` of this object, whose handle is `own`.
    pub(crate) fn holding(&self, own: Mem, origin: u64, part: Self) -> Self {
        let inherited = |group| if part.flags & group == 0 { self.flags & group } else { 0 };
        let flags = part.flags | inherited(KERNEL_ACCESS) | inherited(HOST_ACCESS);
        let offset = self.offset.saturating_add(origin);
        let host = self.host.map(|host| host.saturating_add(origin as usize));
        Self { flags, made_from: Some(own), offset, host, ..part }
    }
}

#[derive(Clone, Copy)]
pub struct Image {
    pub kind: u32,
    pub format: ImageFormat,
    pub pixel: u64,
    /// Along the three numbers of an origin, of which an array's index is the last that is used.
    pub extent: [u64; 3],
    /// Zero unless it lies in a buffer.
    pub row_pitch: u64,
}

impl Image {
    /// `None` for a type, a format or mipmaps that come from an extension.
    pub fn new(format: ImageFormat, desc: &ImageDesc) -> Option<Self> {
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
    pub fn bytes(self, origin: [u64; 3], size: [u64; 3]) -> Region {
        let in_bytes = |[x, y, z]: [u64; 3]| [x.saturating_mul(self.pixel), y, z];
        let row_pitch = self.row_pitch.max(in_bytes(self.extent)[0]);
        Region::new(
            in_bytes(origin),
            in_bytes(size),
            [row_pitch, row_pitch.saturating_mul(self.extent[1])],
        )
    }

    /// Whether host memory for it has a slice pitch.
    pub fn has_slices(self) -> bool {
        matches!(
            self.kind,
            CL_MEM_OBJECT_IMAGE3D | CL_MEM_OBJECT_IMAGE2D_ARRAY | CL_MEM_OBJECT_IMAGE1D_ARRAY
        )
    }

    pub fn size(self) -> u64 {
        self.bytes([0; 3], self.extent).span().end
    }

    pub fn noun(self) -> &'static str {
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
pub fn widened(parent: u64, flags: u64) -> Option<(u64, u64)> {
    [(KERNEL_ACCESS, CL_MEM_READ_WRITE), (HOST_ACCESS, 0)].into_iter().find_map(
        |(group, widest)| {
            let (parents, own) = (parent & group, flags & group);
            let is_narrower = [0, widest].contains(&parents)
                || [0, parents, CL_MEM_HOST_NO_ACCESS].contains(&own);
            (!is_narrower).then_some((parents, own))
        },
    )
}

/// `None` for a format that is not the core specification's, and where drivers differ on whether an
/// ignored channel takes room.
#[allow(non_upper_case_globals, reason = "these are the C names")]
fn pixel_size(format: ImageFormat) -> Option<u64> {
    let channels = match format.channel_order {
        CL_R | CL_A | CL_DEPTH | CL_INTENSITY | CL_LUMINANCE => 1,
        CL_RG | CL_RA => 2,
        CL_RGB | CL_sRGB => 3,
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
