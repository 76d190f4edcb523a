//! The top of the layer chain, where the general path begins.
//!
//! A chain is built with [`Table::overlaid`]: each layer's slots over the table beneath it.

use crate::sync::AtomicRef;
use crate::{Table, routed_table};

static TOP: AtomicRef<Table> = AtomicRef::new(routed_table());

/// The table of the layer nearest the program, or else the one that routes to the drivers.
#[inline(always)]
pub fn general_table() -> &'static Table {
    // SAFETY: `TOP` starts with a value, and an `AtomicRef` never loses it.
    unsafe { TOP.get().unwrap_unchecked() }
}

/// Sends the general path through `table`: this hooks layers, and unhooks them.
pub fn set_general_table(table: &'static Table) {
    TOP.set(table);
}
