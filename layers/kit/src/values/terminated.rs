//! Text and lists of properties, which end with a zero.

use std::ffi::{CStr, CString};
use std::marker::PhantomData;

use super::plain::{Item, Plain, Readable};
use super::pointer::{Address, In};
use crate::api::kind::Kind;

/// A read that stays within one of these either succeeds or fails as a whole.
const PAGE: usize = 4096;

/// A C string.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Text<'a>(pub(crate) Address, pub(crate) PhantomData<&'a CStr>);

impl Text<'_> {
    /// No text.
    pub const NULL: Self = Self(Address::NULL, PhantomData);

    /// Where it lies.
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

// SAFETY: in C it is a pointer.
unsafe impl Readable for Text<'_> {
    type Raw = usize;

    unsafe fn from_raw(raw: usize, _: Option<Kind>) -> Self {
        Self(Address(raw), PhantomData)
    }
}
// SAFETY: it is that one integer.
unsafe impl Item for Text<'_> {}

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
    fn a_bad_pointer_gives_none() {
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
