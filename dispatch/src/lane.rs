//! The fast path: a short list of the drivers in use, tried inside each export.

use core::ffi::c_void;
use core::ptr;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::{Acquire, Release};

use crate::sync::AtomicRef;
use crate::{ROUTED, Route, Table, general_table};

/// One driver's way past the general path. The table is inline and first: that saves a load
/// and an addition.
#[repr(C)]
struct Lane {
    table: Table,
    /// A mask for the handle, so that one test rules out both NULL and a closed lane.
    gate: usize,
    /// The first word of the driver's objects.
    key: usize,
    /// The next of the warm lanes.
    next: AtomicRef<Lane>,
}

/// Stands in for the hot lane until one opens. No handle is dereferenced while it does.
static CLOSED: Lane = Lane { table: ROUTED, gate: 0, key: 0, next: AtomicRef::none() };
/// The first driver in use.
static HOT: AtomicRef<Lane> = AtomicRef::new(&CLOSED);
/// The others, in the order in which they came into use. Were this the hot lane's `next`, LLVM
/// would fold the hot test into the loop, and make it a taken branch.
static WARM: AtomicRef<Lane> = AtomicRef::none();
static PERMITTED: AtomicBool = AtomicBool::new(false);

/// [`ROUTED`], at a fixed address.
pub const fn routed_table() -> &'static Table {
    &CLOSED.table
}

/// The table through which a call on `object` goes.
///
/// # Safety
/// `object` is NULL or a live OpenCL object.
#[inline(always)]
pub unsafe fn table_for(object: *mut c_void) -> &'static Table {
    // SAFETY: `HOT` starts with a value, and an `AtomicRef` never loses it.
    let hot = unsafe { HOT.get().unwrap_unchecked() };
    if object.addr() & hot.gate == 0 {
        core::hint::cold_path();
        return general_table();
    }
    // SAFETY: it is not NULL, and lanes open only where every object begins with its table.
    let key = unsafe { object.cast::<usize>().read() };
    if key == hot.key {
        return &hot.table;
    }
    core::hint::cold_path();
    let mut link = &WARM;
    while let Some(lane) = link.get() {
        if key == lane.key {
            return &lane.table;
        }
        link = &lane.next;
    }
    general_table()
}

/// Lets lanes open from now on.
///
/// # Safety
/// No layer is or will be hooked, and every object begins with a pointer to its table.
pub unsafe fn permit_lanes() {
    PERMITTED.store(true, Release);
}

/// Gives the driver of `object` a lane behind those that are open, if it may have one.
/// Lanes never close.
///
/// # Safety
/// `object` is a live OpenCL object.
pub unsafe fn open_lane(object: *mut c_void) {
    if !PERMITTED.load(Acquire) {
        return;
    }
    // SAFETY: lanes are permitted only where every object begins with its table.
    let key = unsafe { object.cast::<usize>().read() };
    let Some(route) = Route::settled(key) else { return };
    let mut link = &HOT;
    loop {
        match link.get() {
            Some(lane) if lane.key == key => return,
            Some(lane) if !ptr::eq(lane, &CLOSED) => {
                link = if ptr::eq(link, &HOT) { &WARM } else { &lane.next };
            }
            end => {
                let table = route.table().clone();
                link.offer(end, Lane { table, gate: !0, key, next: AtomicRef::none() });
            }
        }
    }
}
