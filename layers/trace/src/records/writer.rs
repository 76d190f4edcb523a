//! Keeping the counts up to date.

use std::collections::HashSet;
use std::sync::Arc;

use clmux_kit::{Journal, Output};
use clmux_state::Unfinished;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::layout::{Category, CommandRow, ObjectRow, SourceRow, Totals};
use crate::settings::Modes;

pub(crate) struct Records {
    pub(crate) journal: &'static Journal,
    pub(crate) totals: Totals,
    pub(crate) unfinished: Unfinished,
    commands: Mutex<FxHashMap<(Category, Arc<str>), CommandRow>>,
    /// By the hash of the source, each with the hashes of its options.
    sources: Mutex<FxHashMap<u64, (SourceRow, HashSet<u64>)>>,
    pub(super) free_rows: Mutex<Vec<ObjectRow>>,
}

impl Records {
    pub(crate) fn new(journal: &'static Journal, modes: Modes, output: &Output) -> Self {
        let totals = Totals::new(journal);
        totals.wants_summary.set(modes.summary);
        totals.wants_leaks.set(modes.leaks);
        totals.output.set(output.path().map_or(0, |path| journal.store_path(path)));
        let (commands, sources, free_rows) = Default::default();
        Self { journal, totals, unfinished: Unfinished::new(journal), commands, sources, free_rows }
    }

    pub(crate) fn command_row(&self, category: Category, name: &Arc<str>) -> CommandRow {
        *self.commands.lock().entry((category, name.clone())).or_insert_with(|| {
            let row = CommandRow::new(self.journal);
            row.category.set(category as u64);
            row.name.set(self.label(name));
            row
        })
    }

    /// Counts a build of the source that has this hash.
    pub(crate) fn count_build(&self, source: u64, options: u64, time: u64) -> SourceRow {
        let mut sources = self.sources.lock();
        let (row, option_sets) =
            sources.entry(source).or_insert_with(|| (SourceRow::new(self.journal), HashSet::new()));
        row.option_sets.add(option_sets.insert(options));
        row.builds.add(1_u64);
        row.time.add(time);
        *row
    }

    /// The journal's number for this text, which is stored once.
    pub(crate) fn label(&self, label: &str) -> u64 {
        self.journal.store_shared(label.as_bytes())
    }
}
