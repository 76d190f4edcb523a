//! Finding objects by what the program passes.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use clmux_kit::{Follow, Handle, Kind, Objects, Setup, Typed};
use parking_lot::Mutex;

use super::data::{Data, Tracked};

/// Of how many releases the objects are remembered.
const RELEASES: usize = 1 << 14;

pub(crate) struct Model {
    pub(crate) objects: Objects<Data>,
    /// The live allocations of shared virtual memory, by their addresses.
    pub(super) svm: Mutex<BTreeMap<usize, Tracked>>,
    /// Whether an extension has allocated memory that kernels can be given pointers to.
    pub(crate) has_other_allocations: AtomicBool,
    /// How many commands of unknown effect have been enqueued.
    pub(crate) unknown_commands: AtomicU64,
}

impl Model {
    pub(crate) fn new(setup: &mut Setup) -> Self {
        let follow = Follow { sites: true, released: RELEASES, ..Follow::default() };
        Self {
            objects: Objects::new(setup, follow),
            svm: Mutex::default(),
            has_other_allocations: false.into(),
            unknown_commands: 0.into(),
        }
    }

    /// An object that is live, or that has been lent to the program.
    pub(crate) fn get<H: Typed>(&self, handle: H) -> Option<Tracked> {
        self.of_kind(H::KIND, handle.into())
    }

    pub(crate) fn of_kind(&self, kind: Kind, handle: Handle) -> Option<Tracked> {
        let lent = || {
            self.objects
                .released(handle.address())
                .filter(|it| it.kind == kind && it.data.is_lent.load(Relaxed))
        };
        self.objects.of_kind(kind, handle).or_else(lent)
    }

    /// The live allocation in which `address` lies, and the offset in that.
    pub(crate) fn svm_at(&self, address: usize) -> Option<(Tracked, u64)> {
        let svm = self.svm.lock();
        let (start, object) = svm.range(..=address).next_back()?;
        let offset = (address - start) as u64;
        (offset < object.size? && object.references() > 0).then(|| (object.clone(), offset))
    }
}
