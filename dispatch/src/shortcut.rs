//! The short way from the lowest layer down to the first driver in use.

use core::ffi::c_void;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::generated::table::Slot;
use crate::table::{AtomicTable, RawFn};

static FUNCTIONS: AtomicTable = AtomicTable::empty();
/// The first word of the driver's objects.
static KEY: AtomicUsize = AtomicUsize::new(0);
/// All ones once the rest is filled in, as on the fast path.
static GATE: AtomicUsize = AtomicUsize::new(0);

/// It is for one driver, for good, so it is opened once.
///
/// # Safety
/// Every object begins with a pointer to its driver's table, and `functions` are those for `key`.
pub(crate) unsafe fn open(key: usize, functions: &AtomicTable) {
    for slot in Slot::all() {
        functions.get(slot).inspect(|&function| FUNCTIONS.set(slot, function));
    }
    KEY.store(key, Relaxed);
    GATE.store(!0, Release);
}

/// The first driver's function, if `object` is one of its own.
///
/// # Safety
/// `object` is NULL or a live OpenCL object.
#[inline(always)]
pub(crate) unsafe fn shortcut(object: *mut c_void, slot: Slot) -> Option<RawFn> {
    let is_open = object.addr() & GATE.load(Acquire) != 0;
    // SAFETY: the object is not NULL, and the gate opens only where each begins with its table.
    // The key never changes once it has, so a plain read will do, which LLVM folds into the test.
    if is_open && unsafe { object.cast::<usize>().read() == KEY.as_ptr().read() } {
        return FUNCTIONS.get(slot);
    }
    core::hint::cold_path();
    None
}
