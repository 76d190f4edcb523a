//! A loader's exports as a table.

use clmux_discovery::library::Library;
use clmux_dispatch::{STUBS, Slot, Table};

/// It has a stub for each that the loader lacks.
pub(super) fn exports_of(loader: &'static Library) -> Table {
    let mut exports = [None; _];
    for slot in Slot::all() {
        exports[slot as usize] = loader.symbol(slot.name());
    }
    // SAFETY: each export has the type of the slot of its name.
    unsafe { STUBS.overlaid(&exports) }
}
