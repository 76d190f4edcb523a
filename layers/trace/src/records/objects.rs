//! The tracer's own part of each object, and its copy in the journal.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64};

use clmux_kit::cl::*;
use clmux_kit::{Driver, Facts, Kind, Mem, Role};
use clmux_state::{Memory, Parameter};
use parking_lot::Mutex;

use super::layout::{HabitRow, ObjectRow};
use super::writer::Records;
use crate::settings::Modes;

pub(crate) type State = clmux_state::State<Own>;
pub(crate) type Tracked = clmux_state::Tracked<Own>;

pub(crate) struct Own {
    records: &'static Records,
    row: Mutex<Option<ObjectRow>>,
    /// What it adds to the program's total of memory.
    memory: u64,
    /// Whether a line has said which device it is.
    pub(crate) is_introduced: AtomicBool,
    /// A kernel's, once a line has needed them.
    pub(crate) parameters: OnceLock<Vec<Option<Parameter>>>,
    /// That of the objects like it from its line.
    pub(crate) habit: OnceLock<&'static HabitRow>,
    /// A hash of a program's specialization constants.
    pub(crate) constants: AtomicU64,
}

impl Own {
    pub(crate) fn new(
        records: &'static Records,
        modes: Modes,
        driver: Driver,
        facts: &Facts,
        memory: Option<&Memory>,
    ) -> Self {
        let is_counted = modes.time_the_device() && has_own_bytes(driver, facts, memory);
        let memory = facts.size.filter(|_| is_counted).unwrap_or(0);
        let (row, is_introduced, parameters, habit, constants) = Default::default();
        Self { records, row, memory, is_introduced, parameters, habit, constants }
    }

    /// Brings the journal up to date with an object that was made, retained or released. It gives
    /// the memory that the program now holds, if that has changed.
    pub(crate) fn update(object: &Tracked) -> Option<u64> {
        let Self { records, memory, .. } = object.data.own;
        let mut row = object.data.own.row.lock();
        match (*row, object.references()) {
            (None, 0) => None,
            (Some(_), 0) => records.free(row.take()?, memory),
            (Some(row), references) => {
                row.references.set(references);
                None
            }
            (None, references) => {
                let (new, total) = records.occupy(memory);
                records.describe(new, object);
                row.insert(new).references.set(references);
                total
            }
        }
    }
}

/// A driver has made another object at its address, so it was released out of our sight.
impl Drop for Own {
    fn drop(&mut self) {
        if let Some(row) = self.row.get_mut().take() {
            self.records.free(row, self.memory);
        }
    }
}

impl Records {
    fn occupy(&self, memory: u64) -> (ObjectRow, Option<u64>) {
        let mut free_rows = self.free_rows.lock();
        self.totals.memory.add(memory);
        let total = self.totals.memory.get();
        self.totals.peak_memory.set(total.max(self.totals.peak_memory.get()));
        (
            free_rows.pop().unwrap_or_else(|| ObjectRow::new(self.journal)),
            (memory > 0).then_some(total),
        )
    }

    fn free(&self, row: ObjectRow, memory: u64) -> Option<u64> {
        let mut free_rows = self.free_rows.lock();
        row.references.set(0_u64);
        free_rows.push(row);
        self.totals.memory.subtract(memory);
        (memory > 0).then(|| self.totals.memory.get())
    }

    fn describe(&self, row: ObjectRow, facts: &Facts) {
        row.kind.set(facts.kind as u64);
        row.handle.set(facts.handle.address() as u64);
        row.number.set(facts.number);
        row.label.set(facts.label.as_ref().map_or(0, |label| self.label(label)));
        row.size.set(facts.size.map_or(0, |size| size.saturating_add(1)));
        row.is_owned.set(facts.is_owned);
        row.function.set(facts.function as u64);
        row.thread.set(facts.thread);
        row.site.set(facts.site.map_or(0, |site| self.journal.store_site(site)));
    }
}

fn has_own_bytes(driver: Driver, facts: &Facts, memory: Option<&Memory>) -> bool {
    match (facts.kind, memory) {
        (_, Some(memory)) => memory.made_from.is_none(),
        (Kind::Svm, None) => true,
        // It comes from an extension, or is made from one that does.
        (Kind::Mem, None) if !matches!(facts.function.role(), Role::Retain(_)) => {
            let parent =
                driver.info::<Mem>(facts.handle.cast::<Mem>(), CL_MEM_ASSOCIATED_MEMOBJECT);
            parent.unwrap_or_default().is_null()
        }
        _ => false,
    }
}
