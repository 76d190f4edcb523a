//! Pointers that know their length.
//!
//! A program may pass a bad pointer, which the driver might refuse unread. So until the driver has
//! accepted a call, the operating system does the reading, and a bad pointer gives `None`.

use std::ffi::{CStr, CString, c_void};
use std::marker::PhantomData;
use std::{fmt, ptr};

use super::handle::Handle;
use super::plain::{Plain, bytes_of_mut};
use crate::os;

/// A read that stays within one of these either succeeds or fails as a whole.
const PAGE: usize = 4096;
/// Long lists are read in steps of this many items, so that a garbage count allocates nothing.
const STEP: usize = 1 << 16;

/// An address that the kit does not follow by itself: host or shared memory, or `user_data`.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(pub(crate) usize);

impl Address {
    /// No memory.
    pub const NULL: Self = Self(0);

    /// Memory of the layer's own, to be given to the driver.
    ///
    /// # Safety
    /// It stays valid for all that the driver is asked to do with it, until that has been done.
    pub unsafe fn new(pointer: *mut c_void) -> Self {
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
        Self(handle.0)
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
#[derive(Clone, Copy)]
pub struct In<'a, T> {
    address: usize,
    length: usize,
    is_readable: bool,
    borrow: PhantomData<&'a [T]>,
}

impl<T: Plain> In<'_, T> {
    /// No array.
    pub const NULL: Self = Self::doubtful(0, 0);

    pub(crate) const fn doubtful(address: usize, length: usize) -> Self {
        Self { address, length, is_readable: false, borrow: PhantomData }
    }

    /// # Safety
    /// If `is_readable`, then `address` is NULL or leads to `length` items while this lives.
    pub(crate) unsafe fn new(address: usize, length: usize, is_readable: bool) -> Self {
        Self { address, length, is_readable, borrow: PhantomData }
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
        let mut item = [T::zeroed()];
        self.copy(index, &mut item).map(|()| item[0])
    }

    /// Every item. An empty list gives none, whatever its pointer.
    pub fn to_vec(self) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while items.len() < self.length {
            let start = items.len();
            items.resize(self.length.min(start + STEP), T::zeroed());
            self.copy(start, &mut items[start..])?;
        }
        Some(items)
    }

    /// Fills `items` with those from `start` on, if they are there and can be read.
    pub fn copy(self, start: usize, items: &mut [T]) -> Option<()> {
        if self.is_null() || start.checked_add(items.len())? > self.length {
            return None;
        }
        let source = self.address.checked_add(start.checked_mul(size_of::<T>())?)?;
        let bytes = bytes_of_mut(items);
        // Text is read in steps that may pass its end, which a memory checker must not see.
        let is_exact = size_of::<T>() > 1;
        if !(self.is_readable || is_exact && os::is_surely_readable(source, bytes.len())) {
            return os::copy_if_readable(source, bytes).then_some(());
        }
        // SAFETY: the array is readable, and the range was checked against its length.
        unsafe { ptr::copy(ptr::with_exposed_provenance(source), bytes.as_mut_ptr(), bytes.len()) };
        Some(())
    }
}

impl In<'_, u8> {
    /// The bytes as one value, if they have its size: a kernel's argument as a `Mem`, for instance.
    pub fn value<T: Plain>(self) -> Option<T> {
        let Self { address, is_readable, .. } = self;
        let value = In { address, length: 1, is_readable, borrow: PhantomData };
        (self.length == size_of::<T>()).then(|| value.get(0))?
    }
}

impl<'a, T: Plain> From<&'a [T]> for In<'a, T> {
    /// An empty slice becomes NULL, as OpenCL wants of an empty list.
    fn from(items: &'a [T]) -> Self {
        let address = if items.is_empty() { 0 } else { items.as_ptr().expose_provenance() };
        Self { address, length: items.len(), is_readable: true, borrow: PhantomData }
    }
}

impl<'a, T: Plain> From<&'a T> for In<'a, T> {
    fn from(item: &'a T) -> Self {
        std::slice::from_ref(item).into()
    }
}

/// An array that the driver writes. It can be read as an [`In`].
#[derive(Clone, Copy)]
pub struct Out<'a, T>(pub(crate) In<'a, T>, pub(crate) PhantomData<*mut T>);

impl<T: Plain> Out<'_, T> {
    /// No place.
    pub const NULL: Self = Self(In::NULL, PhantomData);

    /// Writes `items` at the start, as the driver would. It writes nothing, and says so, if the
    /// pointer is NULL or there is too little room.
    pub fn write(self, items: &[T]) -> bool {
        let (fits, bytes) = (!self.is_null() && items.len() <= self.len(), T::bytes_of(items));
        if fits {
            let target = ptr::with_exposed_provenance_mut(self.0.address);
            // SAFETY: whoever passed the pointer gave this much room for the call's output.
            unsafe { ptr::copy(bytes.as_ptr(), target, bytes.len()) };
        }
        fits
    }
}

impl<'a, T> std::ops::Deref for Out<'a, T> {
    type Target = In<'a, T>;

    fn deref(&self) -> &In<'a, T> {
        &self.0
    }
}

impl<'a, T: Plain> From<&'a mut [T]> for Out<'a, T> {
    fn from(items: &'a mut [T]) -> Self {
        let (address, length) = (items.as_mut_ptr().expose_provenance(), items.len());
        Self(In { address, length, is_readable: true, borrow: PhantomData }, PhantomData)
    }
}

impl<'a, T: Plain> From<&'a mut T> for Out<'a, T> {
    fn from(item: &'a mut T) -> Self {
        std::slice::from_mut(item).into()
    }
}

/// A C string.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Text<'a>(pub(crate) Address, pub(crate) PhantomData<&'a CStr>);

impl Text<'_> {
    /// No text.
    pub const NULL: Self = Self(Address::NULL, PhantomData);

    /// Where it lies. Source text that comes with a length is read from this.
    pub fn address(self) -> Address {
        self.0
    }

    /// Whether the pointer is NULL.
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// A copy, if the pointer is not NULL and can be read.
    pub fn read(self) -> Option<CString> {
        CString::new(self.read_at_most(usize::MAX)?).ok()
    }

    /// The same, cut after `limit` bytes and without its NUL.
    pub fn read_at_most(self, limit: usize) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        while bytes.len() < limit {
            let to_page_end = PAGE - self.0.0.wrapping_add(bytes.len()) % PAGE;
            // Most text is short, so the first read is too.
            let step = to_page_end.min(limit - bytes.len()).min(bytes.len() + 128);
            let piece = self.0.read(bytes.len(), step)?;
            match CStr::from_bytes_until_nul(&piece) {
                Ok(last) => return Some([&bytes, last.to_bytes()].concat()),
                Err(_) => bytes.extend(piece),
            }
        }
        Some(bytes)
    }
}

impl<'a> From<&'a CStr> for Text<'a> {
    fn from(text: &'a CStr) -> Self {
        Self(Address(text.as_ptr().expose_provenance()), PhantomData)
    }
}

// SAFETY: it is one integer.
unsafe impl Plain for Address {}
// SAFETY: it is one integer, and it is only ever followed with the operating system's help.
unsafe impl Plain for Text<'_> {}

/// A list of properties that ends with a zero.
#[derive(Clone, Copy)]
pub struct Properties<'a, T>(pub(crate) In<'a, T>);

impl<'a, T: Plain + PartialEq> Properties<'a, T> {
    /// No list.
    pub const NULL: Self = Self(In::NULL);

    /// `list` holds names and values in turn, and then a zero. Otherwise this panics.
    pub fn new(list: &'a [T]) -> Self {
        assert!(list.len() % 2 == 1 && list.last() == Some(&T::zeroed()), "the list has no end");
        Self(list.into())
    }

    /// Whether the pointer is NULL.
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// Each name with its value, if they can be read. A NULL list has none.
    pub fn pairs(self) -> Option<Vec<[T; 2]>> {
        self.groups()
    }

    /// The items of a partition's description up to the first zero, if they can be read.
    pub fn items(self) -> Option<Vec<T>> {
        Some(self.groups::<1>()?.into_flattened())
    }

    fn groups<const N: usize>(self) -> Option<Vec<[T; N]>> {
        let mut groups = Vec::new();
        while !self.is_null() && self.0.get(groups.len() * N)? != T::zeroed() {
            let mut group = [T::zeroed(); N];
            self.0.copy(groups.len() * N, &mut group)?;
            groups.push(group);
        }
        Some(groups)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_pointer_or_count_gives_none() {
        assert_eq!(In::<u64>::doubtful(8, usize::MAX).to_vec(), None);
        assert_eq!(In::<u64>::doubtful(0, 1).to_vec(), None);
        assert_eq!(In::from(&[1_u32, 2][..]).get(2), None);
        assert_eq!(Text(Address(8), PhantomData).read(), None);
    }

    #[test]
    fn text_of_several_pages_is_read_to_its_end() {
        let text = CString::new("x".repeat(3 * PAGE + 1)).unwrap();
        assert_eq!(Text::from(&*text).read_at_most(200).unwrap().len(), 200);
        assert_eq!(Text::from(&*text).read().as_ref(), Some(&text));
    }

    #[test]
    fn a_value_of_zero_does_not_end_a_list() {
        assert_eq!(Properties::new(&[1_u64, 0, 2, 3, 0]).pairs().unwrap(), [[1, 0], [2, 3]]);
    }
}
