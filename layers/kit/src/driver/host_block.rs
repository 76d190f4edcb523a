//! Memory of the layer's own that a driver uses.

use std::alloc::{self, Layout};
use std::ops::Range;
use std::ptr::NonNull;
use std::slice;
use std::sync::Arc;

use clmux_dispatch::types::*;

use super::calls::{Driver, Retained};
use crate::generated::args::CreateBuffer;
use crate::values::handle::{Context, Mem};
use crate::values::pointer::Address;

const PAGE: usize = 4096;
const LARGE: usize = 32 * PAGE;

/// Bytes that begin on a page, and are zero at first.
///
/// ```
/// # use std::sync::Arc;
/// # use clmux_kit::{Context, Driver, HostBlock, Mem, Retained, cl::*};
/// fn ones(driver: Driver, context: Context) -> Result<Retained<Mem>, cl_int> {
///     let mut block = HostBlock::new(4096).ok_or(CL_OUT_OF_HOST_MEMORY)?;
///     block.bytes_mut().fill(1);
///     Arc::new(block).buffer(driver, context, CL_MEM_READ_ONLY, 0..4096)
/// }
/// ```
pub struct HostBlock {
    allocation: NonNull<u8>,
    layout: Layout,
    size: usize,
}

// SAFETY: it owns the allocation, and gives no access to it through a shared reference.
unsafe impl Send for HostBlock {}
// SAFETY: as above.
unsafe impl Sync for HostBlock {}

impl HostBlock {
    /// `None` if there is not enough memory. Pages that are never used take none.
    pub fn new(size: usize) -> Option<Self> {
        // With an alignment of a page, the allocator writes the zeros itself, and so uses each page.
        let layout = match size {
            1..LARGE => Layout::from_size_align(size, PAGE).ok()?,
            _ => Layout::array::<u8>(size.checked_add(PAGE)?).ok()?,
        };
        // SAFETY: the layout is not empty.
        let allocation = NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?;
        Some(Self { allocation, layout, size })
    }

    /// Its bytes, until a driver has them.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: they lie in the allocation, and a driver gets them only with a share of `self`.
        unsafe { slice::from_raw_parts_mut(self.start(), self.size) }
    }

    /// Makes a buffer that lies in `part` of it, and keeps it for as long as that buffer lives. It
    /// panics if there is no such part.
    pub fn buffer(
        self: &Arc<Self>,
        driver: Driver,
        context: Context,
        flags: cl_mem_flags,
        part: Range<usize>,
    ) -> Result<Retained<Mem>, cl_int> {
        let (flags, size) = (flags | CL_MEM_USE_HOST_PTR, part.len());
        let arguments = CreateBuffer { context, flags, size, host_ptr: self.address(part) };
        // SAFETY: the part has this size, and is kept below until the buffer has been destroyed.
        let buffer: Retained<Mem> = unsafe { driver.create_unchecked(arguments) }?;
        let kept = self.clone();
        driver.on_destroy(*buffer, move || drop(kept)).map(|()| buffer)
    }

    pub(super) fn address(&self, part: Range<usize>) -> Address {
        assert!(part.start <= part.end && part.end <= self.size, "no such part");
        Address(self.start().expose_provenance() + part.start)
    }

    fn start(&self) -> *mut u8 {
        self.allocation.as_ptr().map_addr(|address| address.next_multiple_of(PAGE))
    }
}

impl Drop for HostBlock {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout.
        unsafe { alloc::dealloc(self.allocation.as_ptr(), self.layout) };
    }
}
