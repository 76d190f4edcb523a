//! Addresses, and arrays that know their length.
//!
//! A program may pass a bad pointer, which the driver might refuse unread. So until the driver has
//! accepted a call, the operating system does the reading, and a bad pointer gives `None`.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::{fmt, ptr};

use bytemuck::Zeroable;

use super::handle::Handle;
use super::plain::{Answer, Item, Plain, Readable};
use crate::api::kind::Kind;
use crate::os;

/// Long lists are read in steps of this many items, so that a garbage count allocates nothing.
const STEP: usize = 1 << 16;

/// An address that the kit does not follow by itself: host or shared memory, or `user_data`.
///
/// It is only a number. The calls in which a driver would follow it are `unsafe`.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(pub(crate) usize);

impl Address {
    /// No memory.
    pub const NULL: Self = Self(0);

    /// Memory of the layer's own, for [`Driver::call_unchecked`](crate::Driver::call_unchecked).
    pub fn new(pointer: *mut c_void) -> Self {
        Self(pointer.expose_provenance())
    }

    /// Its value.
    pub fn address(self) -> usize {
        self.0
    }

    /// Whether it is NULL.
    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    /// A copy of the `length` bytes that lie `offset` bytes further on, if they can be read.
    pub fn read(self, offset: usize, length: usize) -> Option<Vec<u8>> {
        (!self.is_null()).then(|| In::doubtful(self.0.wrapping_add(offset), length).to_vec())?
    }

    /// The same, into memory that is at hand.
    pub fn read_into(self, offset: usize, bytes: &mut [u8]) -> Option<()> {
        /// Linux copies less than 2 GiB at a time.
        const MOST: usize = 1 << 30;
        let source = In::doubtful(self.0, offset.checked_add(bytes.len())?);
        let mut pieces = bytes.chunks_mut(MOST).enumerate();
        pieces.try_for_each(|(index, piece)| source.copy(offset + index * MOST, piece))
    }
}

impl From<Handle> for Address {
    /// A handle as the pointer that it is, for a look at what it leads to.
    fn from(handle: Handle) -> Self {
        Self(handle.address())
    }
}

impl From<usize> for Address {
    /// An address to look at, such as one in a query's answer.
    fn from(address: usize) -> Self {
        Self(address)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_null() { f.write_str("NULL") } else { write!(f, "{:#x}", self.0) }
    }
}

/// A function of the program's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Callback(pub(crate) usize);

impl Callback {
    /// No function.
    pub const NULL: Self = Self(0);

    /// Whether it is NULL.
    pub fn is_null(self) -> bool {
        self.0 == 0
    }
}

/// An array that the driver reads. One is made from a slice, or from a reference to one value.
///
/// ```
/// # use clmux_kit::In;
/// let sizes = In::from(&[640_usize, 480][..]);
/// assert_eq!((sizes.len(), sizes.get(1), sizes.get(2)), (2, Some(480), None));
/// ```
#[derive(Clone, Copy)]
pub struct In<'a, T> {
    address: usize,
    length: usize,
    is_readable: bool,
    /// What the program passed its items as, if they are handles.
    pub(crate) kind: Option<Kind>,
    /// It stays on its thread, since an [`Out`] of the same array may write meanwhile.
    borrow: PhantomData<(&'a [T], *const ())>,
}

impl<T: Readable> In<'_, T> {
    /// No array.
    pub const NULL: Self = Self::doubtful(0, 0);

    pub(crate) const fn doubtful(address: usize, length: usize) -> Self {
        Self { address, length, is_readable: false, kind: None, borrow: PhantomData }
    }

    /// # Safety
    /// If `is_readable`, then `address` is NULL or leads to `length` items while this lives.
    pub(crate) unsafe fn new(address: usize, length: usize, is_readable: bool) -> Self {
        Self { is_readable, ..Self::doubtful(address, length) }
    }

    /// Where it lies.
    pub fn address(self) -> Address {
        Address(self.address)
    }

    /// Whether the pointer is NULL.
    pub fn is_null(self) -> bool {
        self.address == 0
    }

    /// The count that came with the pointer, even if that is NULL.
    pub fn len(self) -> usize {
        self.length
    }

    /// Whether that count is zero.
    pub fn is_empty(self) -> bool {
        self.length == 0
    }

    /// The first `length` items, or all if there are fewer.
    pub fn take(self, length: usize) -> Self {
        Self { length: self.length.min(length), ..self }
    }

    /// One item, if it is there and can be read.
    pub fn get(self, index: usize) -> Option<T> {
        let mut item = [T::Raw::zeroed()];
        self.fill(index, &mut item).then(|| self.item(item[0]))
    }

    /// Every item. An empty list gives none, whatever its pointer.
    pub fn to_vec(self) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while items.len() < self.length {
            let start = items.len();
            items.resize(self.length.min(start + STEP), T::Raw::zeroed());
            if !self.fill(start, &mut items[start..]) {
                return None;
            }
        }
        Some(items.into_iter().map(|raw| self.item(raw)).collect())
    }

    /// Fills `items` with those from `start` on, if they are there and can be read.
    pub fn copy(self, start: usize, items: &mut [T]) -> Option<()>
    where
        T: Plain,
    {
        self.fill(start, items).then_some(())
    }

    fn item(self, raw: T::Raw) -> T {
        // SAFETY: it was read from an array of such items.
        unsafe { T::from_raw(raw, self.kind) }
    }

    /// `R` has the size of an item in C.
    fn fill<R: bytemuck::Pod>(self, start: usize, items: &mut [R]) -> bool {
        let fits = start.checked_add(items.len()).is_some_and(|end| end <= self.length);
        let source = start.checked_mul(size_of::<R>()).and_then(|it| self.address.checked_add(it));
        let Some(source) = source.filter(|_| fits && !self.is_null()) else { return false };
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(items);
        // Text is read in steps that may pass its end, which a memory checker must not see.
        let is_exact = size_of::<R>() > 1;
        if !(self.is_readable || is_exact && os::is_surely_readable(source, bytes.len())) {
            return os::copy_if_readable(source, bytes);
        }
        // SAFETY: the array is readable, and the range was checked against its length.
        unsafe { ptr::copy(ptr::with_exposed_provenance(source), bytes.as_mut_ptr(), bytes.len()) };
        true
    }
}

impl In<'_, u8> {
    /// The bytes as one value, if they have its size.
    pub fn value<T: Plain>(self) -> Option<T> {
        let Self { address, is_readable, .. } = self;
        let value = In { is_readable, ..In::doubtful(address, 1) };
        (self.length == size_of::<T>()).then(|| value.get(0))?
    }

    /// The bytes as a handle, such as a kernel's argument may be. They may as well be a number, so
    /// it has no kind and cannot be cast: look it up in [`Objects`](crate::Objects).
    pub fn handle(self) -> Option<Handle> {
        Some(Handle::new(self.value()?, None))
    }
}

impl<'a, T: Item> From<&'a [T]> for In<'a, T> {
    /// An empty slice becomes NULL, as OpenCL wants of an empty list.
    fn from(items: &'a [T]) -> Self {
        let address = if items.is_empty() { 0 } else { items.as_ptr().expose_provenance() };
        Self { is_readable: true, ..Self::doubtful(address, items.len()) }
    }
}

impl<'a, T: Item> From<&'a T> for In<'a, T> {
    fn from(item: &'a T) -> Self {
        std::slice::from_ref(item).into()
    }
}

/// An array that the driver writes. It can be read as an [`In`].
///
/// ```
/// # use clmux_kit::Out;
/// let mut count = 0_u32;
/// let place = Out::from(&mut count);
/// assert!(place.write(&[3]) && !place.write(&[4, 5]));
/// assert_eq!(count, 3);
/// ```
#[derive(Clone, Copy)]
pub struct Out<'a, T> {
    array: In<'a, T>,
    /// How many items the layer may write, or have a driver write.
    pub(crate) room: usize,
    invariance: PhantomData<*mut T>,
}

impl<'a, T: Item> Out<'a, T> {
    /// No place.
    pub const NULL: Self = Self { array: In::NULL, room: 0, invariance: PhantomData };

    /// # Safety
    /// `array` is NULL, or has room for that many items to be written while this lives.
    pub(crate) unsafe fn new(array: In<'a, T>, room: usize) -> Self {
        Self { array, room, invariance: PhantomData }
    }

    /// Writes `items` at the start, as the driver would. It writes nothing, and says so, if the
    /// pointer is NULL or there is too little room. The pointers in the program's room for
    /// `CL_PROGRAM_BINARIES` cannot be written over.
    pub fn write(self, items: &[T]) -> bool {
        let (fits, bytes) = (!self.is_null() && items.len() <= self.room, T::bytes_of(items));
        if fits {
            let target = ptr::with_exposed_provenance_mut(self.array.address);
            // SAFETY: whoever passed the pointer gave this much room for the call's output.
            unsafe { ptr::copy(bytes.as_ptr(), target, bytes.len()) };
        }
        fits
    }
}

impl<'a, T> std::ops::Deref for Out<'a, T> {
    type Target = In<'a, T>;

    fn deref(&self) -> &In<'a, T> {
        &self.array
    }
}

impl<'a, T: Item> From<&'a mut [T]> for Out<'a, T> {
    fn from(items: &'a mut [T]) -> Self {
        let (address, length) = (items.as_mut_ptr().expose_provenance(), items.len());
        // SAFETY: the slice is borrowed for as long.
        unsafe { Self::new(In::new(address, length, true), length) }
    }
}

impl<'a, T: Item> From<&'a mut T> for Out<'a, T> {
    fn from(item: &'a mut T) -> Self {
        std::slice::from_mut(item).into()
    }
}

// SAFETY: in C it is a pointer.
unsafe impl Readable for Address {
    type Raw = usize;

    unsafe fn from_raw(raw: usize, _: Option<Kind>) -> Self {
        Self(raw)
    }
}
// SAFETY: it is that one integer.
unsafe impl Item for Address {}
// SAFETY: it is only ever followed with the operating system's help.
unsafe impl Answer for Address {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_pointer_or_count_gives_none() {
        assert_eq!(In::<u64>::doubtful(8, usize::MAX).to_vec(), None);
        assert_eq!(In::<u64>::doubtful(0, 1).to_vec(), None);
        assert_eq!(In::from(&[1_u32, 2][..]).get(2), None);
    }
}
