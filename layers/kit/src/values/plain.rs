//! The types that can be copied to and from the program's memory.

use std::slice;

use clmux_dispatch::types::cl_name_version;

use super::handle::*;

/// A type for which any bits are a value.
///
/// # Safety
/// Any bits are a value, and it has no padding.
pub unsafe trait Plain: Copy {
    /// The value whose bits are all zero.
    fn zeroed() -> Self {
        // SAFETY: any bits are a value.
        unsafe { std::mem::zeroed() }
    }

    /// The bytes of `items`, as for an answer to a query or a kernel's argument.
    fn bytes_of(items: &[Self]) -> &[u8] {
        // SAFETY: there is no padding, so every byte is initialised.
        unsafe { slice::from_raw_parts(items.as_ptr().cast(), size_of_val(items)) }
    }
}

pub(crate) fn bytes_of_mut<T: Plain>(items: &mut [T]) -> &mut [u8] {
    // SAFETY: there is no padding, and whatever is written leaves values.
    unsafe { slice::from_raw_parts_mut(items.as_mut_ptr().cast(), size_of_val(items)) }
}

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

macro_rules! plain {
    ($($name:ty),*) => {$(
        // SAFETY: each of these is made of integers alone, with no gap between them.
        unsafe impl Plain for $name {}
    )*};
}
plain!(u8, i32, u32, u64, usize, ImageFormat, ImageDesc, BufferRegion, cl_name_version, Handle);
plain!(Platform, Device, Context, Queue, Mem, Sampler, Program, Kernel, Event);
plain!(CommandBuffer, MutableCommand, Semaphore, Accelerator);

// SAFETY: an array has no gap between its elements.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}
