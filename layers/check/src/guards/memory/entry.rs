//! The program's memory objects that are not what it asked for.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clmux_kit::{Mem, Retained};
use clmux_state::HOST_ACCESS;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::placement::Placement;
use crate::guards::launch::Suspects;
use crate::guards::zones::Zones;

pub(crate) struct Guard {
    /// The program's buffer and its zones.
    pub(in crate::guards) whole: Retained<Mem>,
    pub(in crate::guards) zones: Arc<Zones>,
    pub(super) placement: Placement,
    /// As the program gave them. Those for the host's access are not on `whole`, which is read.
    pub(super) flags: u64,
    /// Whether the program gave an empty list of properties, and not NULL.
    pub(super) has_empty_list: bool,
    /// Whether the program has migrated it, perhaps to the host.
    pub(super) is_migrated: AtomicBool,
    /// The launches that got no reading of their own. The next reading stands for them.
    pub(in crate::guards) unread: Mutex<Option<Suspects>>,
}

impl Guard {
    /// The flags for an object that is made from the whole, which lacks those for the host.
    pub(super) fn passed_on(&self, flags: u64) -> u64 {
        if flags & HOST_ACCESS == 0 { flags | self.flags & HOST_ACCESS } else { flags }
    }
}

#[derive(Clone)]
pub(super) enum Entry {
    Guarded {
        guard: Arc<Guard>,
        has_dependents: bool,
    },
    /// A sub-buffer, since those do not nest, or an image, which is made from the whole instead.
    OnWhole {
        of: Mem,
        /// As the program gave them.
        flags: u64,
    },
    /// It is made from a buffer in the layer's memory, to which the program gave these flags.
    InHostMemory {
        flags: u64,
    },
}

/// The entries by their handles. NVIDIA's driver may give a handle to a new object before it calls
/// the old one's destructor, so an entry can be stale, and a destructor can come for a newer one.
///
/// Dropping an entry calls the driver, so none is dropped under the lock.
#[derive(Default)]
pub(super) struct Entries(Mutex<Table>);

#[derive(Default)]
struct Table {
    rows: FxHashMap<Mem, Row>,
    inserted: u64,
}

struct Row {
    entry: Entry,
    serial: u64,
    /// The call that makes its object has not returned yet.
    is_new: bool,
}

/// It names one entry, and never a later one with the same handle.
#[derive(Clone, Copy)]
pub(super) struct Ticket(Mem, u64);

impl Entries {
    pub(super) fn count(&self, is_wanted: impl Fn(&Entry) -> bool) -> usize {
        self.0.lock().rows.values().filter(|row| is_wanted(&row.entry)).count()
    }

    pub(super) fn get(&self, memory: Mem) -> Option<Entry> {
        Some(self.0.lock().rows.get(&memory)?.entry.clone())
    }

    pub(super) fn ticket(&self, memory: Mem) -> Option<Ticket> {
        Some(Ticket(memory, self.0.lock().rows.get(&memory)?.serial))
    }

    /// For an object that the present call has made.
    pub(super) fn insert(&self, memory: Mem, entry: Entry) {
        let mut table = self.0.lock();
        table.inserted += 1;
        let row = Row { entry, serial: table.inserted, is_new: true };
        let _stale = table.rows.insert(memory, row);
        drop(table);
    }

    /// An entry that this call has not inserted is stale.
    pub(super) fn note_created(&self, memory: Mem) {
        self.remove_if(memory, |row| !std::mem::take(&mut row.is_new));
    }

    /// Says whether that is a guarded buffer's first.
    pub(super) fn note_dependents(&self, buffer: Mem) -> bool {
        match self.0.lock().rows.get_mut(&buffer).map(|row| &mut row.entry) {
            Some(Entry::Guarded { has_dependents, .. }) => !std::mem::replace(has_dependents, true),
            _ => false,
        }
    }

    pub(super) fn remove(&self, Ticket(memory, serial): Ticket) -> Option<Entry> {
        self.remove_if(memory, |row| row.serial == serial)
    }

    /// For a guarded buffer from which nothing has been made.
    pub(super) fn remove_if_alone(&self, buffer: Mem) -> Option<Entry> {
        self.remove_if(buffer, |row| {
            matches!(row.entry, Entry::Guarded { has_dependents: false, .. })
        })
    }

    fn remove_if(&self, memory: Mem, is_due: impl FnOnce(&mut Row) -> bool) -> Option<Entry> {
        let rows = &mut self.0.lock().rows;
        is_due(rows.get_mut(&memory)?).then(|| Some(rows.remove(&memory)?.entry))?
    }
}
