//! The table at which the general path begins: the top of the layer chain.

use crate::generated::routed::ROUTED;
use crate::generated::table::Table;
use crate::sync::AtomicRef;

static ROUTED_TABLE: Table = ROUTED;
static TOP: AtomicRef<Table> = AtomicRef::new(&ROUTED_TABLE);

/// [`ROUTED`], at a fixed address.
pub const fn routed_table() -> &'static Table {
    &ROUTED_TABLE
}

/// The table of the layer nearest the program, or else the one that routes to the drivers.
#[inline(always)]
pub fn general_table() -> &'static Table {
    // SAFETY: `TOP` starts with a value, and an `AtomicRef` never loses it.
    unsafe { TOP.get().unwrap_unchecked() }
}

pub(crate) fn set_top(table: &'static Table) {
    TOP.set(table);
}
