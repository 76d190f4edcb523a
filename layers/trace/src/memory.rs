//! Reading what the program's pointers point at.

use std::{ptr, slice};

use crate::os;

/// Longer text is cut.
pub(crate) const LONGEST_TEXT: usize = 4096;

/// Integers, for which any bits are a value.
pub(crate) trait Plain: Copy + Default {}
impl Plain for u8 {}
impl Plain for i32 {}
impl Plain for u32 {}
impl Plain for u64 {}
impl Plain for usize {}

#[derive(Clone, Copy)]
pub(crate) struct Memory {
    accepted: bool,
}

impl Memory {
    /// For pointers that may be bad: the system does the copying, and refuses those that are.
    pub(crate) const DOUBTFUL: Self = Self { accepted: false };

    /// For the pointers of a call that the driver accepted.
    ///
    /// # Safety
    /// It is only asked for memory that the API contract makes readable.
    pub(crate) unsafe fn accepted() -> Self {
        Self { accepted: true }
    }

    /// Element `index` of the array at `address`.
    pub(crate) fn item<T: Plain>(self, address: u64, index: usize) -> Option<T> {
        let mut item = [T::default()];
        let place = address.wrapping_add((index * size_of::<T>()) as u64);
        (address != 0).then(|| self.fill(place, &mut item))?.map(|items| items[0])
    }

    /// Fills `items` from the array at `address`.
    pub(crate) fn fill<T: Plain>(self, address: u64, items: &mut [T]) -> Option<&[T]> {
        let source = ptr::with_exposed_provenance::<u8>(address as usize);
        // SAFETY: these are the bytes of `items`, and any bits are a `T`.
        let bytes =
            unsafe { slice::from_raw_parts_mut(items.as_mut_ptr().cast(), size_of_val(items)) };
        if source.is_null() {
            return None;
        } else if self.accepted {
            // SAFETY: the promise that `accepted` took.
            unsafe { source.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
        } else if !os::copy_if_readable(source, bytes) {
            return None;
        }
        Some(items)
    }

    /// The C string at `address`. It is read bytewise, so as never to pass its end.
    pub(crate) fn text(self, address: u64) -> Option<String> {
        let bytes = (0..LONGEST_TEXT).map(|index| self.item::<u8>(address, index));
        let bytes: Vec<_> = bytes.take_while(|&byte| byte != Some(0)).collect::<Option<_>>()?;
        let ending = if bytes.len() == LONGEST_TEXT { "..." } else { "" };
        Some(String::from_utf8_lossy(&bytes).into_owned() + ending)
    }
}
