//! The shared state, with the checker's part of each object.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use clmux_kit::cl::*;
use clmux_kit::{Call, Follow, Kind, Outcome, Setup, has_unseen_functions};
use clmux_state::{BufferRequest, Memory, Region, Shape, State, Wanted, meet};
use parking_lot::Mutex;

use super::storage::Storage;
use crate::order::Command;

/// Of how many releases the objects are remembered.
const RELEASES: usize = 1 << 14;

pub(crate) type Tracked = clmux_state::Tracked<Own>;
pub(crate) type Launch = clmux_state::Launch<Own>;

pub(crate) enum Own {
    /// Each object that has a [`Memory`] has this.
    Storage(Arc<Storage>),
    /// It is the event of this command.
    Command(Arc<Command>),
    Nothing,
}

impl Own {
    pub(crate) fn storage(&self) -> Option<&Arc<Storage>> {
        if let Self::Storage(storage) = self { Some(storage) } else { None }
    }

    pub(crate) fn shares_bytes_with(&self, other: &Self) -> bool {
        self.storage().zip(other.storage()).is_some_and(|(one, other)| Arc::ptr_eq(one, other))
    }

    pub(crate) fn command(&self) -> Option<&Arc<Command>> {
        if let Self::Command(command) = self { Some(command) } else { None }
    }
}

pub(crate) struct Model {
    state: State<Own>,
    /// How many commands of unknown effect have been enqueued.
    pub(crate) unknown_commands: AtomicU64,
    /// The memory objects that lie in shared virtual memory, by its number and their own.
    in_svm: Mutex<BTreeMap<[u64; 2], Tracked>>,
}

impl Deref for Model {
    type Target = State<Own>;

    fn deref(&self) -> &State<Own> {
        &self.state
    }
}

impl Model {
    pub(crate) fn new(setup: &mut Setup) -> Self {
        let follow = Follow { sites: true, released: RELEASES, ..Follow::default() };
        let wanted = Wanted { follow, described: |_| true, loans: true };
        Self {
            state: State::new(setup, wanted),
            unknown_commands: 0.into(),
            in_svm: Mutex::default(),
        }
    }

    /// As [`State::after`]. `command` is what a new event stands for.
    pub(crate) fn after(
        &self,
        call: &Call,
        outcome: &Outcome,
        command: Option<&Arc<Command>>,
    ) -> Vec<Tracked> {
        let changed = self.state.after(call, outcome, |facts, memory| match (memory, command) {
            (Some(memory), _) => Own::Storage(self.storage_for(call, memory)),
            (None, Some(command)) if facts.kind == Kind::Event => Own::Command(command.clone()),
            _ => Own::Nothing,
        });
        // Such an object may be another name for any buffer.
        let is_unknown = |it: &Tracked| {
            it.kind == Kind::Mem && it.references() > 0 && it.data.memory().is_none()
        };
        if changed.iter().any(is_unknown) {
            self.unknown_commands.fetch_add(1, Relaxed);
        }
        for object in &changed {
            self.follow_in_svm(object);
        }
        changed
    }

    /// Whether it is certain that nothing has written to any of these bytes.
    pub(crate) fn is_unwritten(&self, storage: &Storage, region: Region) -> bool {
        !meet(&storage.written.lock(), &region.span())
            && storage.unknown_commands == self.unknown_commands.load(Relaxed)
            && !has_unseen_functions()
    }

    /// A memory object that the program holds, and whose bytes are those of `allocation`.
    pub(crate) fn object_in(&self, allocation: &Tracked) -> Option<Tracked> {
        let in_svm = self.in_svm.lock();
        let mut objects = in_svm.range([allocation.number, 0]..=[allocation.number, u64::MAX]);
        objects.find(|(_, object)| object.references() > 0).map(|(_, object)| object.clone())
    }

    fn follow_in_svm(&self, object: &Tracked) {
        let Some(memory) = object.data.memory() else { return };
        if matches!(memory.shape, Shape::Svm) && object.references() == 0 {
            let mut in_svm = self.in_svm.lock();
            let keys = [object.number, 0]..=[object.number, u64::MAX];
            while let Some((&key, _)) = in_svm.range(keys.clone()).next() {
                in_svm.remove(&key);
            }
        }
        let Some(host) = memory.host else { return };
        let Some((allocation, _)) = self.svm_at(host) else { return };
        let key = [allocation.number, object.number];
        match object.references() {
            0 => self.in_svm.lock().remove(&key),
            _ => self.in_svm.lock().insert(key, object.clone()),
        };
    }

    fn storage_for(&self, call: &Call, memory: &Memory) -> Arc<Storage> {
        if let Some(parent) = memory.made_from.and_then(|parent| self.get(parent))
            && let Some(shared) = parent.data.own.storage()
        {
            return shared.clone();
        }
        // The host writes to shared memory in ways that no call shows, and so may an extension.
        let is_filled = memory.flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) != 0
            || matches!(memory.shape, Shape::Svm)
            || BufferRequest::of(call).is_some_and(|request| request.has_properties);
        Arc::new(Storage {
            unknown_commands: self.unknown_commands.load(Relaxed),
            written: (0..if is_filled { memory.size } else { 0 }).into(),
            ..Storage::default()
        })
    }
}
