//! The loader's own, complete table for each driver, and the lists in which calls find it.

#![forbid(unsafe_code)]

use alloc::boxed::Box;
use core::ptr;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicUsize, fence};

use crate::generated::table::{Slot, Table};
use crate::sync::{AtomicRef, GrowingList};
use crate::table::{AtomicTable, RawFn};

/// Two lists, so that no number of embedded drivers slows a call to an installed one.
static PERMANENT: GrowingList<Entry> = GrowingList::empty();
static REVOCABLE: GrowingList<Entry> = GrowingList::empty();

/// The keys that were withdrawn last, by which a stale handle is known without reading its table.
static WITHDRAWN: AtomicRef<[AtomicUsize; 1024]> = AtomicRef::none();
static WITHDRAWALS: AtomicUsize = AtomicUsize::new(0);

/// How long a driver stays.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    Process,
    /// Until [`DriverTable::withdraw`]. Such a driver never takes the fast path.
    Revocable,
}

/// The functions for the objects that begin with one word, the *key*. What the driver lacks is a stub.
pub struct DriverTable {
    table: Box<Table>,
    entry: &'static Entry,
    withdrawn: AtomicBool,
}

/// The copy that calls read. It is never freed, since readers take no guard, but it is used again.
pub(crate) struct Entry {
    /// Zero while the entry is vacant or being filled.
    key: AtomicUsize,
    claimed: AtomicBool,
    /// Whether objects carry, as their second word, the table that a loader gave their platform.
    icd2: AtomicBool,
    pub(crate) functions: AtomicTable,
}

impl DriverTable {
    /// Sends calls on objects that begin with `key` through `table`, until it is withdrawn.
    pub fn register(key: usize, icd2: bool, lifetime: Lifetime, table: Table) -> Self {
        let list = if lifetime == Lifetime::Process { &PERMANENT } else { &REVOCABLE };
        // The fast path may still refer to a permanent entry.
        let mut reusable = list.iter().filter(|_| lifetime == Lifetime::Revocable);
        let entry = reusable.find(|entry| !entry.claimed.swap(true, AcqRel));
        let entry = entry.unwrap_or_else(|| list.push(Entry::claimed()));
        // Pairs with the fence in `Entry::function`.
        fence(Release);
        Slot::all().for_each(|slot| entry.functions.set(slot, table.get(slot)));
        entry.icd2.store(icd2, Relaxed);
        entry.key.store(key, Release);
        Self { table: Box::new(table), entry, withdrawn: AtomicBool::new(false) }
    }

    /// Makes the driver's objects invalid. Dropping the table does not.
    pub fn withdraw(&self) {
        if !self.withdrawn.swap(true, AcqRel) {
            remember_withdrawn(self.entry.key.load(Relaxed));
            self.entry.key.store(0, Release);
            self.entry.claimed.store(false, Release);
        }
    }

    pub fn table(&self) -> &Table {
        &self.table
    }

    /// What an ICD 2.0 driver is to put into its objects. It stays readable for good.
    pub fn dispatch_data(&self) -> *const Table {
        self.entry.dispatch_data()
    }
}

impl PartialEq for DriverTable {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self, other)
    }
}

impl Entry {
    fn claimed() -> Self {
        let (key, icd2) = Default::default();
        Self { key, claimed: AtomicBool::new(true), icd2, functions: AtomicTable::empty() }
    }

    fn dispatch_data(&self) -> *const Table {
        ptr::from_ref(&self.functions).cast()
    }

    fn has_key(&self, key: usize) -> bool {
        self.key.load(Acquire) == key
    }

    /// Looks at the key again afterwards, since the entry may have passed to another driver.
    fn function(&self, key: usize, slot: Slot) -> Option<RawFn> {
        let function = self.has_key(key).then(|| self.functions.get(slot))?;
        fence(Acquire);
        function.filter(|_| self.has_key(key))
    }
}

#[cold]
fn remember_withdrawn(key: usize) {
    if WITHDRAWN.get().is_none() {
        WITHDRAWN.offer(None, [const { AtomicUsize::new(0) }; _]);
    }
    if let Some(keys) = WITHDRAWN.get() {
        keys[WITHDRAWALS.fetch_add(1, AcqRel) % keys.len()].store(key, Release);
    }
}

/// What the first word of an object says about a call on it.
pub(crate) enum Found {
    Function(RawFn),
    /// ICD 2.0 platforms share the key, and differ in this function.
    Ambiguous,
    Withdrawn,
    Unknown,
}

/// `key` is not zero.
#[inline]
pub(crate) fn find(key: usize, slot: Slot) -> Found {
    for list in [&PERMANENT, &REVOCABLE] {
        let mut known = list.iter().filter_map(|entry| Some((entry, entry.function(key, slot)?)));
        if let Some((entry, function)) = known.next() {
            let is_clear = !entry.icd2.load(Relaxed) || known.all(|(_, other)| other == function);
            return if is_clear { Found::Function(function) } else { Found::Ambiguous };
        }
    }
    let mut withdrawn = WITHDRAWN.get().into_iter().flatten().take(WITHDRAWALS.load(Acquire));
    if withdrawn.any(|old| old.load(Acquire) == key) { Found::Withdrawn } else { Found::Unknown }
}

/// The function of the platform that has `dispatch_data`, unless another loader gave it that.
pub(crate) fn find_by_data(key: usize, dispatch_data: *const Table, slot: Slot) -> Option<RawFn> {
    let mut entries = PERMANENT.iter().chain(REVOCABLE.iter());
    entries.find(|entry| entry.dispatch_data() == dispatch_data)?.function(key, slot)
}

/// The entry that `key` alone picks, now and for good.
pub(crate) fn sole_permanent(key: usize) -> Option<&'static Entry> {
    let entry = PERMANENT.iter().find(|entry| key != 0 && entry.has_key(key))?;
    Slot::all().all(|slot| matches!(find(key, slot), Found::Function(_))).then_some(entry)
}
