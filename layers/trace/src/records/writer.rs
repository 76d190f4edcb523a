//! Keeping the counts up to date.

use clmux_kit::{Journal, Output};
use clmux_state::Unfinished;
use parking_lot::Mutex;

use super::layout::{ObjectRow, Totals};
use crate::settings::Modes;

pub(crate) struct Records {
    pub(crate) journal: &'static Journal,
    pub(crate) totals: Totals,
    pub(crate) unfinished: Unfinished,
    pub(super) free_rows: Mutex<Vec<ObjectRow>>,
}

impl Records {
    pub(crate) fn new(journal: &'static Journal, modes: Modes, output: &Output) -> Self {
        let totals = Totals::new(journal);
        totals.wants_summary.set(modes.summary);
        totals.wants_leaks.set(modes.leaks);
        totals.output.set(output.path().map_or(0, |path| journal.store_path(path)));
        totals.start.set(clmux_kit::now());
        Self { journal, totals, unfinished: Unfinished::new(journal), free_rows: Mutex::default() }
    }

    /// The journal's number for this text, which is stored once.
    pub(crate) fn label(&self, label: &str) -> u64 {
        self.journal.store_shared(label.as_bytes())
    }
}
