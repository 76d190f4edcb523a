//! The host memory that guard zones and kernels' logs are read into. All queues together have a bounded amount.

use std::sync::Arc;

use clmux_kit::{Driver, Staging};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::zones::MARGIN;
use crate::model::Tracked;
use crate::order::Stream;
use crate::schedule::stream_of;

const SLOT: usize = 2 * MARGIN;
const SLOTS_IN_BLOCK: usize = 32;
/// They take 16 MiB.
const MOST: usize = 2048;
/// They take 16 MiB. Further queues read into ordinary memory.
const MOST_PINNED_BLOCKS: usize = 64;

/// What readings are wanted for. The lesser needs leave room for the greater.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Need {
    /// One launch, which can share the next reading instead.
    Launch,
    /// Skipped launches, of whose end the program may learn.
    Glance,
    /// Skipped launches, for which the program is about to wait.
    Wait,
}

/// The memory for one reading.
pub(crate) struct Slot {
    pub(crate) staging: Arc<Staging>,
    pub(crate) at: usize,
    /// The queue that maps it, if it is pinned.
    owner: Option<Stream>,
}

pub(crate) struct Slots {
    driver: Driver,
    /// Dropping a pinned slot calls the driver, so none is dropped under this lock.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    in_use: usize,
    ordinary: Vec<Slot>,
    pinned: FxHashMap<Stream, Pinned>,
    pinned_blocks: usize,
}

#[derive(Default)]
struct Pinned {
    free: Vec<Slot>,
    blocks: usize,
}

impl Slots {
    pub(crate) fn new(driver: Driver) -> Self {
        Self { driver, state: Mutex::default() }
    }

    pub(crate) fn are_scarce(&self, need: Need) -> bool {
        let most = match need {
            Need::Launch => MOST / 2,
            Need::Glance => MOST / 4 * 3,
            Need::Wait => MOST,
        };
        self.state.lock().in_use >= most
    }

    /// `None` if all are in use.
    pub(crate) fn take(&self, queue: &Tracked) -> Option<Slot> {
        let (stream, mut state) = (stream_of(queue), self.state.lock());
        if state.in_use >= MOST {
            return None;
        }
        state.in_use += 1;
        if let Some(slot) = state.pinned.get_mut(&stream).and_then(|pinned| pinned.free.pop()) {
            return Some(slot);
        }
        // Pinned memory is dear to allocate.
        let is_wanted = queue.data.queue().is_some_and(|it| it.device.quirks.prefers_pinned_memory);
        let is_pinned = is_wanted && state.pinned_blocks < MOST_PINNED_BLOCKS;
        if is_pinned {
            state.pinned_blocks += 1;
            state.pinned.entry(stream).or_default().blocks += 1;
        } else if let Some(slot) = state.ordinary.pop() {
            return Some(slot);
        }
        drop(state);

        let Some(staging) = self.allocate(queue, is_pinned) else {
            self.state.lock().in_use -= 1;
            return None;
        };
        let owner = is_pinned.then_some(stream);
        let slot = |index| Slot { staging: staging.clone(), at: index * SLOT, owner };
        for index in 1..SLOTS_IN_BLOCK {
            self.shelve(slot(index));
        }
        Some(slot(0))
    }

    /// For one that no read is writing to.
    pub(crate) fn give_back(&self, slot: Slot) {
        self.state.lock().in_use -= 1;
        self.shelve(slot);
    }

    /// The program is releasing this queue, which its pinned memory would keep alive.
    pub(crate) fn close(&self, stream: Stream) {
        let mut state = self.state.lock();
        let pinned = state.pinned.remove(&stream).unwrap_or_default();
        state.pinned_blocks -= pinned.blocks;
        drop(state);
    }

    fn allocate(&self, queue: &Tracked, is_pinned: bool) -> Option<Arc<Staging>> {
        let (size, context) = (SLOTS_IN_BLOCK * SLOT, queue.parent.as_ref()?.handle.cast());
        let staging = match is_pinned {
            true => Staging::pinned(self.driver, context, queue.handle.cast(), size),
            false => Staging::new(self.driver, size),
        };
        staging.ok().map(Arc::new)
    }

    fn shelve(&self, slot: Slot) {
        let mut state = self.state.lock();
        let Some(owner) = slot.owner else { return state.ordinary.push(slot) };
        match state.pinned.get_mut(&owner) {
            Some(pinned) => pinned.free.push(slot),
            None => drop(state),
        }
    }
}
