//! The general path's last step: from an object to its driver's function.

use core::ffi::c_void;
use core::ops::Range;
use core::ptr;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use core::sync::atomic::{AtomicBool, AtomicUsize};

use crate::sync::{AtomicRef, Chain};
use crate::{RawFn, STUBS, Slot, Table};

/// `CL_ICD2_TAG_KHR`, which an ICD 2.0 driver puts in two slots of its table.
pub const ICD2_TAG: usize =
    if usize::BITS == 64 { 0x4F50_454E_434C_3331_u64 as usize } else { 0x434C_3331 };

/// Where OpenCL 3.0's table ends. A table of unknown length is never read past it.
const LAST_COMMON_SLOT: Slot = Slot::clSetContextDestructorCallback;

static ROUTES: Chain<Route> = Chain::empty();
static SOLE_BACK_END: AtomicRef<Table> = AtomicRef::none();
static OWN_CODE: AtomicRef<Range<usize>> = AtomicRef::none();

/// How long a driver stays.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tenure {
    Process,
    /// Until [`Route::withdraw`].
    Revocable,
}

/// The loader's complete table for the objects that begin with one word.
pub struct Route {
    key: usize,
    /// Whether objects carry, as their second word, the table that a loader gave their platform.
    icd2: bool,
    tenure: Tenure,
    /// The platforms that use this route. With none, its objects are invalid.
    holders: AtomicUsize,
    /// Set when ICD 2.0 platforms share the key but differ in functions.
    contested: AtomicBool,
    table: Table,
}

impl Route {
    /// Sends calls on objects that begin with `key` through `table`.
    pub fn announce(key: usize, icd2: bool, tenure: Tenure, table: Table) -> &'static Self {
        let same =
            |route: &&Self| route.icd2 == icd2 && route.tenure == tenure && route.table == table;
        let route = Self::with_key(key).find(same).unwrap_or_else(|| {
            let (holders, contested) = Default::default();
            ROUTES.push(Self { key, icd2, tenure, holders, contested, table })
        });
        for rival in Self::with_key(key).filter(|rival| rival.is_held() && !ptr::eq(*rival, route))
        {
            if icd2 && rival.icd2 {
                rival.contested.store(true, Release);
                route.contested.store(true, Release);
            }
        }
        route.holders.fetch_add(1, AcqRel);
        route
    }

    /// Undoes one [`Route::announce`].
    pub fn withdraw(&self) {
        self.holders.fetch_sub(1, AcqRel);
    }

    pub fn table(&self) -> &Table {
        &self.table
    }

    /// The route that `key` alone picks, now and for good.
    pub(crate) fn settled(key: usize) -> Option<&'static Self> {
        let route = Self::with_key(key).find(|route| route.is_held())?;
        (route.tenure == Tenure::Process && !route.contested.load(Acquire)).then_some(route)
    }

    fn is_held(&self) -> bool {
        self.holders.load(Acquire) > 0
    }

    fn with_key(key: usize) -> impl Iterator<Item = &'static Self> {
        ROUTES.iter().filter(move |route| route.key == key)
    }
}

impl PartialEq for Route {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self, other)
    }
}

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
    // SAFETY: this is called only for objects of ICD 2.0 drivers, which have a second word.
    let second = || unsafe { words.add(1).read() };

    let (mut held, mut withdrawn) = (false, false);
    for route in Route::with_key(first.addr()) {
        if !route.is_held() {
            withdrawn = true;
        } else if !route.contested.load(Acquire) || ptr::addr_eq(second(), route.table()) {
            return Some(route.table.get(slot));
        } else {
            held = true;
        }
    }
    if withdrawn && !held {
        return None;
    }
    // No platform announced this table, or a second loader has replaced our dispatch data.
    // SAFETY: a table that is not NULL has its first slot.
    let tagged = unsafe { first.as_ref() }?.is_some_and(|word| word.address() == ICD2_TAG);
    // SAFETY: either is a `cl_icd_dispatch`, as the ICD extension requires.
    unsafe { from_unknown_table(if tagged { second() } else { first }, slot) }
}

/// # Safety
/// `table` is NULL or a `cl_icd_dispatch` that is long enough for what the program calls.
unsafe fn from_unknown_table(table: *const Option<RawFn>, slot: Slot) -> Option<RawFn> {
    if table.is_null() {
        return None;
    }
    // SAFETY: the caller's promise.
    let function = (slot <= LAST_COMMON_SLOT).then(|| unsafe { table.add(slot as usize).read() });
    let leads_back =
        |function: &RawFn| OWN_CODE.get().is_some_and(|own| own.contains(&function.address()));
    Some(function.flatten().filter(|function| !leads_back(function)).unwrap_or(STUBS.get(slot)))
}
