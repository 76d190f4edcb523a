//! The fast path: each export looks among the drivers in use, and jumps to the driver's function.

use core::ffi::c_void;
use core::ptr;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Release, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, fence};

use crate::arguments::first_of;
use crate::driver_table::{self, Entry};
use crate::general_path::{general_table, routed_table, set_top};
use crate::generated::table::{Slot, Table};
use crate::shortcut;
use crate::sync::AtomicRef;
use crate::table::{AtomicTable, RawFn};

/// What the exports need to know of one driver in use.
#[repr(C)]
struct FastTable {
    /// The first word of the driver's objects.
    key: AtomicUsize,
    next: AtomicRef<FastTable>,
    driver: AtomicRef<Entry>,
    /// The driver's functions, but the layer's for those that a layer hooks.
    functions: AtomicTable,
}

/// The first driver in use. It lies at a fixed address, so no load has to wait for another.
static FIRST: FastTable = FastTable::for_key(0);
/// All ones once [`FIRST`] is filled in. One test against a handle thus rules out both NULL and
/// an unfilled table, and no handle is dereferenced until then.
///
/// With 32 bits, an export's way to the first driver takes 31 bytes on x86-64. With 64 its jump
/// may straddle a 32-byte boundary, which on Skylake makes the whole call a third slower. An
/// object at a multiple of 4 GiB merely takes the general path.
static GATE: AtomicU32 = AtomicU32::new(0);
static ALLOWED: AtomicBool = AtomicBool::new(false);

/// The function that takes a call on `object`. It has the type of `slot`.
///
/// # Safety
/// `object` is NULL or a live OpenCL object.
#[inline(always)]
pub unsafe fn function_for(object: *mut c_void, slot: Slot) -> RawFn {
    if object.addr() as u32 & GATE.load(Acquire) == 0 {
        core::hint::cold_path();
        return general_table().get(slot);
    }
    // SAFETY: the object is not NULL, and the gate opens only where each begins with its table.
    // The key was written before the gate opened and never changes, so a plain read will do;
    // unlike an atomic one, LLVM folds it into the comparison.
    let (key, first_key) = unsafe { (object.cast::<usize>().read(), FIRST.key.as_ptr().read()) };
    if key == first_key {
        // SAFETY: it was filled before the gate opened.
        return unsafe { FIRST.functions.get(slot).unwrap_unchecked() };
    }
    core::hint::cold_path();
    let mut link = &FIRST.next;
    while let Some(table) = link.get() {
        // SAFETY: its key was written before it was linked in, and never changes.
        if key == unsafe { table.key.as_ptr().read() } {
            // SAFETY: it was filled before it was linked in.
            return unsafe { table.functions.get(slot).unwrap_unchecked() };
        }
        link = &table.next;
    }
    general_table().get(slot)
}

/// The same for a call on the first object of a list, which is not read while the gate is shut.
///
/// # Safety
/// `list` is NULL or holds `count` live OpenCL objects.
#[inline(always)]
pub unsafe fn function_for_list(count: u32, list: *const *mut c_void, slot: Slot) -> RawFn {
    // SAFETY: the list holds that many, and each is live.
    unsafe { function_for(first_of(count & GATE.load(Acquire), list), slot) }
}

/// Lets [`enable_fast_path`] take effect from now on.
///
/// # Safety
/// Every object that a program can hold begins with a pointer to its driver's table. That rules
/// out a plain back end, and any layer that hands out objects of its own.
pub unsafe fn allow_fast_path() {
    ALLOWED.store(true, Release);
}

/// Puts the driver of `object` on the fast path for good, behind those that are there, if it may
/// have a place.
///
/// # Safety
/// `object` is a live OpenCL object.
pub unsafe fn enable_fast_path(object: *mut c_void) {
    if !ALLOWED.load(Acquire) {
        return;
    }
    // SAFETY: the fast path is allowed only where every object begins with its table.
    let key = unsafe { object.cast::<usize>().read() };
    let Some(driver) = driver_table::sole_permanent(key) else { return };
    if FIRST.key.load(Acquire) == 0 && FIRST.key.compare_exchange(0, key, AcqRel, Acquire).is_ok() {
        FIRST.driver.set(driver);
        FIRST.refresh();
        GATE.store(!0, Release);
        // SAFETY: the fast path is allowed, and these are the driver's functions.
        unsafe { shortcut::open(key, &driver.functions) };
    }
    let mut last = &FIRST;
    while last.key.load(Acquire) != key {
        if last.next.get().is_none() {
            let new = FastTable::for_key(key);
            new.driver.set(driver);
            new.refresh();
            // Once more, in case the layers were unhooked while it was not yet linked in.
            last.next.offer(None, new).inspect(|linked| linked.refresh());
        }
        last = last.next.get().unwrap_or(last);
    }
}

/// Sends the general path through `table`, and the fast path too for each function that `table`
/// overrides. This hooks layers, and unhooks them.
pub fn set_general_table(table: &'static Table) {
    set_top(table);
    fence(SeqCst);
    core::iter::successors(Some(&FIRST), |table| table.next.get()).for_each(FastTable::refresh);
}

impl FastTable {
    const fn for_key(key: usize) -> Self {
        Self {
            key: AtomicUsize::new(key),
            next: AtomicRef::none(),
            driver: AtomicRef::none(),
            functions: AtomicTable::empty(),
        }
    }

    /// Fills in the functions, and does so again if the layers changed meanwhile.
    fn refresh(&self) {
        let Some(driver) = self.driver.get() else { return };
        loop {
            let top = general_table();
            for slot in Slot::all() {
                let is_hooked = top.get(slot) != routed_table().get(slot);
                let direct = driver.functions.get(slot).filter(|_| !is_hooked);
                self.functions.set(slot, direct.unwrap_or(top.get(slot)));
            }
            fence(SeqCst);
            if ptr::eq(top, general_table()) {
                return;
            }
        }
    }
}
