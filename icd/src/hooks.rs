//! Hooking the layers into the way of calls, and unhooking them at exit.

use std::fmt::Arguments;

use clmux_discovery::Settings;
use clmux_discovery::layers::{self, KitLayer, LayerChain};
use clmux_dispatch::sync::{GrowingList, leak};
use clmux_dispatch::types::cl_int;
use clmux_dispatch::{RawFn, Table};

use crate::api::BASE;
use crate::host::location;

/// Each hooked layer's `clDeinitLayer`, the one nearest the program first.
static FINALISERS: GrowingList<RawFn> = GrowingList::empty();
/// The layers that stay hooked to the end, the one nearest the drivers first.
static KIT_LAYERS: GrowingList<KitLayer> = GrowingList::empty();
/// Threads may be inside these after the layers are unhooked. Kept here, they show as no leak.
static TABLES: GrowingList<&Table> = GrowingList::empty();

/// Loads the layers on top of the loader's own table, and arranges for their end.
///
/// # Safety
/// Their code runs.
pub(crate) unsafe fn load_layers(settings: &Settings) -> LayerChain {
    // SAFETY: the caller accepts that the layers' code runs.
    let chain =
        unsafe { LayerChain::load(settings, layers::search(settings, location::find), &BASE) };
    if !settings.controls.is_empty() || !settings.malformed.is_empty() {
        tell_of_lost_builds(settings, &chain);
    }
    chain.tables[1..].iter().for_each(|table| _ = TABLES.push(table));
    chain.finalisers.iter().for_each(|&finaliser| _ = FINALISERS.intern(finaliser));
    chain.kit_layers.iter().rev().for_each(|&layer| _ = KIT_LAYERS.push(layer));
    if !chain.wraps_no_handles() && !settings.legacy_termination {
        clmux_os::at_unload(finalise);
    }
    chain
}

/// Says on stderr that programs will not be built as the user asked, if the log has not said it there.
#[cold]
fn tell_of_lost_builds(settings: &Settings, chain: &LayerChain) {
    if !layers::hides_warnings(settings) {
        return;
    }
    let changes_builds = |name| matches!(name, "CLMUX_BUILD_OPTIONS" | "CLMUX_KERNELS");
    let tell = |text: Arguments<'_>| clmux_os::write_stderr(&(clmux_os::escaped(text) + "\n"));
    for malformed in settings.malformed.iter().filter(|it| changes_builds(it.value.name)) {
        tell(format_args!("clmux: {}", malformed.complaint()));
    }
    // The layer that carries the controls out is the first.
    if let Some(Err(reason)) = chain.report.verdicts.first().map(|verdict| &verdict.outcome) {
        for control in settings.controls.iter().filter(|it| changes_builds(it.variable)) {
            tell(format_args!(
                "clmux: {} is ignored, for want of its layer: {reason}",
                control.variable
            ));
        }
    }
}

/// Unhooks first, so that whatever calls OpenCL later meets no finalised layer. Those of the kit
/// are never finalised: they stay, and so see the calls of the last destructors.
fn finalise() {
    let put_on = |beneath, layer: &KitLayer| *TABLES.push(leak(layer.move_onto(beneath)));
    clmux_dispatch::set_general_table(KIT_LAYERS.iter().fold(&BASE, put_on));
    for finaliser in FINALISERS.iter() {
        // SAFETY: it was exported as `clDeinitLayer`, by a library that is still mapped.
        unsafe { finaliser.cast::<unsafe extern "system" fn() -> cl_int>()() };
    }
}
