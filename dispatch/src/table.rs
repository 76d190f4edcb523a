//! The table seen as an array of untyped functions.

use core::ffi::{CStr, c_void};
use core::ptr::{self, NonNull};
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::Relaxed;

use crate::generated::table::{ALL, CORE_SINCE, NAME_STARTS, NAMES, SLOTS, Slot, Table};
use crate::version::Version;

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
        let [start, end] = [0, 1].map(|next| usize::from(NAME_STARTS[self as usize + next]));
        // SAFETY: the generator ends each name with its only NUL, right before the next begins.
        unsafe { CStr::from_bytes_with_nul_unchecked(&NAMES.as_bytes()[start..end]) }
    }

    /// The version that made this a core function; `None` for an extension.
    pub fn core_since(self) -> Option<Version> {
        CORE_SINCE[self as usize]
    }
}

impl Table {
    #[inline(always)]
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

/// A table that is filled in place while other threads may read it. It is laid out as a [`Table`].
/// Its owner orders the accesses.
#[repr(transparent)]
pub(crate) struct AtomicTable([AtomicPtr<c_void>; SLOTS]);

impl AtomicTable {
    pub(crate) const fn empty() -> Self {
        Self([const { AtomicPtr::new(ptr::null_mut()) }; SLOTS])
    }

    #[inline(always)]
    pub(crate) fn get(&self, slot: Slot) -> Option<RawFn> {
        RawFn::new(self.0[slot as usize].load(Relaxed))
    }

    pub(crate) fn set(&self, slot: Slot, function: RawFn) {
        self.0[slot as usize].store(function.as_ptr(), Relaxed);
    }
}
