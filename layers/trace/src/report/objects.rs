//! The live objects, as the journal has them.

use clmux_kit::{Function, Journal, Kind};

use crate::records::layout::ObjectRow;

pub(super) struct LiveObject {
    pub(super) kind: Kind,
    pub(super) function: Function,
    pub(super) is_owned: bool,
    pub(super) row: ObjectRow,
}

impl LiveObject {
    pub(super) fn name(&self, journal: &Journal) -> String {
        let label =
            journal.text(self.row.label.get()).map(|label| format!("<{}>", label.escape_debug()));
        format!("{}{}{}", self.kind.prefix(), self.row.number.get(), label.unwrap_or_default())
    }

    pub(super) fn size(&self) -> Option<u64> {
        self.row.size.get().checked_sub(1)
    }
}

/// By kind, and then by number.
pub(super) fn live(journal: &Journal) -> Vec<LiveObject> {
    let rows = ObjectRow::all(journal).filter(|row| row.references.get() > 0);
    let read = |row: ObjectRow| {
        let kind = Kind::all().nth(row.kind.get() as usize)?;
        let function = Function::all().nth(row.function.get() as usize)?;
        Some(LiveObject { kind, function, is_owned: row.is_owned.get() != 0, row })
    };
    let mut objects: Vec<_> = rows.filter_map(read).collect();
    objects.sort_by_key(|object| (object.kind, object.row.number.get()));
    objects
}
