//! The general path's last step: from an object to its driver's function.

use core::ffi::c_void;
use core::ops::Range;

use crate::driver_table::{self, Found};
use crate::generated::stubs::STUBS;
use crate::generated::table::{Slot, Table};
use crate::sync::AtomicRef;
use crate::table::RawFn;

/// `CL_ICD2_TAG_KHR`, which an ICD 2.0 driver puts in two slots of its table.
pub const ICD2_TAG: usize =
    if usize::BITS == 64 { 0x4F50_454E_434C_3331_u64 as usize } else { 0x434C_3331 };

/// Where OpenCL 3.0's table ends. A table of unknown length is never read past it.
const LAST_COMMON_SLOT: Slot = Slot::clSetContextDestructorCallback;

static SOLE_BACK_END: AtomicRef<Table> = AtomicRef::none();
static OWN_CODE: AtomicRef<Range<usize>> = AtomicRef::none();

/// Sends every call to `table`, without looking inside any object.
pub fn set_sole_back_end(table: &'static Table) {
    SOLE_BACK_END.set(table);
}

/// Says where the loader's exports lie, so that an unknown table cannot lead a call back to them.
pub fn set_own_code(code: Range<usize>) {
    OWN_CODE.offer(None, code);
}

/// The driver's function for a call on `object`; `None` if the object is invalid.
///
/// # Safety
/// `object` is NULL or a live OpenCL object.
#[inline(never)]
pub unsafe fn resolve(object: *mut c_void, slot: Slot) -> Option<RawFn> {
    if object.is_null() {
        return None;
    }
    if let Some(table) = SOLE_BACK_END.get() {
        return Some(table.get(slot));
    }
    let words = object.cast::<*const Option<RawFn>>();
    // SAFETY: every object of an installable driver begins with a pointer to its table.
    let first = unsafe { words.read() };
    if first.is_null() {
        return None;
    }
    // SAFETY: this is called only for objects of ICD 2.0 drivers, which have a second word.
    let second = || unsafe { words.add(1).read() };
    let table = match driver_table::find(first.addr(), slot) {
        Found::Function(function) => return Some(function),
        Found::Withdrawn => return None,
        Found::Ambiguous => match driver_table::find_by_data(first.addr(), second().cast(), slot) {
            Some(function) => return Some(function),
            // A second loader in the process has replaced our dispatch data with its own.
            None => second(),
        },
        // SAFETY: a table that is not NULL has its first slot.
        Found::Unknown => match unsafe { first.read() } {
            Some(word) if word.address() == ICD2_TAG => second(),
            _ => first,
        },
    };
    // SAFETY: either word leads to a `cl_icd_dispatch`, as the ICD extension requires.
    unsafe { from_unknown_table(table, slot) }
}

/// # Safety
/// `table` is NULL or a `cl_icd_dispatch` that is long enough for what the program calls.
unsafe fn from_unknown_table(table: *const Option<RawFn>, slot: Slot) -> Option<RawFn> {
    if table.is_null() {
        return None;
    }
    // SAFETY: the table has this slot, since the program calls it.
    let function = (slot <= LAST_COMMON_SLOT).then(|| unsafe { table.add(slot as usize).read() });
    let leads_back =
        |function: &RawFn| OWN_CODE.get().is_some_and(|own| own.contains(&function.address()));
    Some(function.flatten().filter(|function| !leads_back(function)).unwrap_or(STUBS.get(slot)))
}
