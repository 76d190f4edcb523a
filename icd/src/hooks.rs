//! Hooking the layers into the way of calls, and unhooking them at exit.

use clmux_discovery::Settings;
use clmux_discovery::layers::LayerChain;
use clmux_dispatch::sync::GrowingList;
use clmux_dispatch::types::cl_int;
use clmux_dispatch::{RawFn, Table};

use crate::api::BASE;

/// Each hooked layer's `clDeinitLayer`, the one nearest the program first.
static FINALISERS: GrowingList<RawFn> = GrowingList::empty();
/// Threads may be inside these after the layers are unhooked. Kept here, they show as no leak.
static TABLES: GrowingList<&Table> = GrowingList::empty();

/// Loads the layers on top of the loader's own table, and arranges for their end.
///
/// # Safety
/// Their code runs.
pub(crate) unsafe fn load_layers(settings: &Settings) -> LayerChain {
    // SAFETY: the caller accepts that the layers' code runs.
    let chain = unsafe { LayerChain::load(settings, &BASE) };
    chain.tables[1..].iter().for_each(|table| _ = TABLES.push(table));
    chain.finalisers.iter().for_each(|&finaliser| _ = FINALISERS.intern(finaliser));
    if chain.tables.len() > 1 && !settings.legacy_termination {
        clmux_os::at_unload(finalise);
    }
    chain
}

/// Unhooks first, so that whatever calls OpenCL later goes straight to the drivers.
fn finalise() {
    clmux_dispatch::set_general_table(&BASE);
    for finaliser in FINALISERS.iter() {
        // SAFETY: it was exported as `clDeinitLayer`, by a library that is still mapped.
        unsafe { finaliser.cast::<unsafe extern "system" fn() -> cl_int>()() };
    }
}
