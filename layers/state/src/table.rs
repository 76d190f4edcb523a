//! Finding objects by what the program passes.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clmux_kit::{Follow, Handle, Kind, Objects, Typed};
use parking_lot::Mutex;

use crate::known::{Known, Tracked};

/// What a tool wants known. Each costs time, and some cost queries of the driver.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub follow: Follow,
    /// The kinds that are described, and not only counted. A kernel needs its program and context.
    pub described: fn(Kind) -> bool,
    /// Whether to see which objects queries hand out, for [`Known::is_lent`].
    pub loans: bool,
}

/// The program's objects. `T` is the tool's own part of each.
pub struct State<T> {
    pub objects: Objects<Known<T>>,
    pub(crate) wanted: Wanted,
    /// The live and the lent allocations of shared virtual memory, by their addresses.
    pub(crate) svm: Mutex<BTreeMap<usize, Tracked<T>>>,
    pub(crate) has_other_allocations: AtomicBool,
}

impl<T: 'static> State<T> {
    /// An object that is live, or that has been lent to the program.
    #[inline]
    pub fn get<H: Typed>(&self, handle: H) -> Option<Tracked<T>> {
        self.of_kind(H::KIND, handle.into())
    }

    #[inline]
    pub fn of_kind(&self, kind: Kind, handle: Handle) -> Option<Tracked<T>> {
        let lent = || self.objects.lingering(kind, handle).filter(|it| it.data.is_lent());
        self.objects.of_kind(kind, handle).or_else(lent)
    }

    /// One that is live or is remembered, as a program is that only its kernels keep alive.
    pub fn get_even_if_released<H: Typed>(&self, handle: H) -> Option<Tracked<T>> {
        self.objects.get(handle).or_else(|| self.objects.lingering(H::KIND, handle.into()))
    }

    /// The live or lent allocation in which `address` lies, and the offset in that.
    pub fn svm_at(&self, address: usize) -> Option<(Tracked<T>, u64)> {
        let svm = self.svm.lock();
        let (start, object) = svm.range(..=address).next_back()?;
        let offset = (address - start) as u64;
        (offset < object.size? && is_usable(object)).then(|| (object.clone(), offset))
    }

    pub(crate) fn add_allocation(&self, new: &Tracked<T>) {
        let (mut svm, start) = (self.svm.lock(), new.handle.address());
        let end = start.saturating_add(new.size.unwrap_or(0) as usize);
        // One that was lent may have been freed since.
        while let Some((&old, _)) = svm.range(start..end).next() {
            svm.remove(&old);
        }
        svm.insert(start, new.clone());
    }

    pub(crate) fn forget_allocation(&self, freed: &Tracked<T>) {
        let (mut svm, start) = (self.svm.lock(), freed.handle.address());
        // Another thread may have got the address since.
        if svm.get(&start).is_some_and(|object| !is_usable(object)) {
            svm.remove(&start);
        }
    }

    /// Whether an extension has allocated memory that kernels can be given pointers to.
    pub fn has_other_allocations(&self) -> bool {
        self.has_other_allocations.load(Relaxed)
    }

    /// Whether there is any memory that a kernel can reach by its address alone.
    pub fn has_allocations(&self) -> bool {
        self.has_other_allocations() || !self.svm.lock().is_empty()
    }
}

fn is_usable<T>(allocation: &Tracked<T>) -> bool {
    allocation.references() > 0 || allocation.data.is_lent()
}
