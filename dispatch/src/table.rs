//! The table seen as an array of untyped functions.

use core::ffi::{CStr, c_void};
use core::ptr::{self, NonNull};

use crate::generated::table::{ALL, CORE_SINCE, NAMES};
use crate::{SLOTS, Slot, Table};

/// An OpenCL version: major, then minor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u8, pub u8);

/// A function whose type is known from elsewhere, usually from its slot.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RawFn(NonNull<c_void>);

// SAFETY: the address of code is never written through, and means the same on every thread.
unsafe impl Send for RawFn {}
// SAFETY: as for `Send`.
unsafe impl Sync for RawFn {}

impl RawFn {
    pub fn new(address: *mut c_void) -> Option<Self> {
        NonNull::new(address).map(Self)
    }

    pub fn as_ptr(self) -> *mut c_void {
        self.0.as_ptr()
    }

    pub fn address(self) -> usize {
        self.0.addr().get()
    }

    /// # Safety
    /// `F` is the function pointer type of the code at this address.
    pub unsafe fn cast<F: Copy>(self) -> F {
        const { assert!(size_of::<F>() == size_of::<Self>()) };
        // SAFETY: the sizes agree, and the caller vouches for the type.
        unsafe { core::mem::transmute_copy(&self) }
    }
}

/// A table with gaps, as a driver or a layer gives it.
pub type Slots = [Option<RawFn>; SLOTS];

impl Slot {
    /// Every slot, in table order.
    pub fn all() -> impl DoubleEndedIterator<Item = Self> {
        ALL.iter().copied()
    }

    pub fn named(name: &CStr) -> Option<Self> {
        Self::all().find(|slot| slot.name() == name)
    }

    pub fn name(self) -> &'static CStr {
        NAMES[self as usize]
    }

    /// The version that made this a core function; `None` for an extension.
    pub fn core_since(self) -> Option<Version> {
        CORE_SINCE[self as usize]
    }
}

impl Table {
    pub fn get(&self, slot: Slot) -> RawFn {
        self.functions()[slot as usize]
    }

    /// This table, with each function that `slots` has in place of its own.
    ///
    /// # Safety
    /// Each function in `slots` has the type of its slot.
    pub unsafe fn overlaid(&self, slots: &Slots) -> Self {
        let functions: [RawFn; SLOTS] =
            core::array::from_fn(|index| slots[index].unwrap_or(self.functions()[index]));
        // SAFETY: the layouts agree (see `functions`), and the caller vouches for the types.
        unsafe { core::mem::transmute(functions) }
    }

    fn functions(&self) -> &[RawFn; SLOTS] {
        // SAFETY: `Table` is `repr(C)` and holds `SLOTS` function pointers, none of them NULL.
        unsafe { &*ptr::from_ref(self).cast() }
    }
}

impl PartialEq for Table {
    fn eq(&self, other: &Self) -> bool {
        self.functions() == other.functions()
    }
}
