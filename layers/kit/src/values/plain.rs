//! The types that can be copied to and from the program's memory.

use std::slice;

use bytemuck::{Pod, Zeroable};

use super::handle::*;
use crate::api::kind::Kind;

/// What an [`In`](crate::In) can hold.
///
/// # Safety
/// `Raw` has the size of the type in C, and `from_raw` is sound for any bits.
pub unsafe trait Readable: Copy {
    #[doc(hidden)]
    type Raw: Pod;

    /// # Safety
    /// The program or the driver gave `raw` as such an item, and as a handle of `kind` if any.
    #[doc(hidden)]
    unsafe fn from_raw(raw: Self::Raw, kind: Option<Kind>) -> Self;
}

/// What lies in memory as it does in C, so that a slice of it can go to the driver.
///
/// # Safety
/// It is laid out as its `Raw` is, with no padding.
pub unsafe trait Item: Readable {
    /// The bytes of `items`, as for an answer to a query.
    fn bytes_of(items: &[Self]) -> &[u8] {
        // SAFETY: there is no padding, so every byte is initialised.
        unsafe { slice::from_raw_parts(items.as_ptr().cast(), size_of_val(items)) }
    }
}

/// What a query can give: something [`Plain`], or a typed handle.
///
/// # Safety
/// It holds no pointer that the kit or a driver would follow, or is a handle of the kind `HANDLE`.
pub unsafe trait Answer: Item {
    #[doc(hidden)]
    const HANDLE: Option<Kind> = None;
}

/// Numbers, and arrays and structures of them, which can be made of any bytes: every
/// [`bytemuck::Pod`]. Handles and text are not among them.
pub trait Plain: Pod + Answer {}

impl<T: Pod> Plain for T {}

// SAFETY: it is its own `Raw`.
unsafe impl<T: Pod> Readable for T {
    type Raw = Self;

    #[inline]
    unsafe fn from_raw(raw: Self, _: Option<Kind>) -> Self {
        raw
    }
}
// SAFETY: a `Pod` has no padding.
unsafe impl<T: Pod> Item for T {}
// SAFETY: a `Pod` is only data.
unsafe impl<T: Pod> Answer for T {}

/// `cl_image_format`
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct ImageFormat {
    pub channel_order: u32,
    pub channel_data_type: u32,
}

/// `cl_image_desc`. A program need set only the fields that its type of image uses.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct ImageDesc {
    pub image_type: u32,
    pub padding: [u8; size_of::<usize>() - 4],
    pub width: usize,
    pub height: usize,
    pub depth: usize,
    pub array_size: usize,
    pub row_pitch: usize,
    pub slice_pitch: usize,
    pub num_mip_levels: u32,
    pub num_samples: u32,
    pub mem_object: Mem,
}

const _: () = assert!(size_of::<ImageDesc>() == size_of::<clmux_dispatch::types::cl_image_desc>());

/// `cl_buffer_region`
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct BufferRegion {
    pub origin: usize,
    pub size: usize,
}

// SAFETY: two integers of one size, with no gap.
unsafe impl Zeroable for ImageFormat {}
// SAFETY: as above.
unsafe impl Pod for ImageFormat {}
// SAFETY: as above.
unsafe impl Zeroable for BufferRegion {}
// SAFETY: as above.
unsafe impl Pod for BufferRegion {}

// SAFETY: it is made of integers alone.
unsafe impl Readable for ImageDesc {
    type Raw = [u8; size_of::<Self>()];

    unsafe fn from_raw(raw: Self::Raw, _: Option<Kind>) -> Self {
        // SAFETY: any bits are a value of each field.
        unsafe { std::mem::transmute(raw) }
    }
}
// SAFETY: its one gap is a field.
unsafe impl Item for ImageDesc {}

// SAFETY: in C it is a pointer.
unsafe impl Readable for Handle {
    type Raw = usize;

    #[inline]
    unsafe fn from_raw(raw: usize, kind: Option<Kind>) -> Self {
        Self::new(raw, kind)
    }
}

macro_rules! handles {
    ($($name:ident),*) => {$(
        // SAFETY: in C it is a pointer.
        unsafe impl Readable for $name {
            type Raw = usize;

            #[inline]
            unsafe fn from_raw(raw: usize, _: Option<Kind>) -> Self {
                Self(raw)
            }
        }
        // SAFETY: it is that one integer.
        unsafe impl Item for $name {}
        // SAFETY: this is its kind.
        unsafe impl Answer for $name {
            const HANDLE: Option<Kind> = Some(Self::KIND);
        }
    )*};
}
handles!(Platform, Device, Context, Queue, Mem, Sampler, Program, Kernel, Event);
handles!(CommandBuffer, MutableCommand, Semaphore, Accelerator);
