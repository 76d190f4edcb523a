//! The drivers that came with a graphics card's own.

#![forbid(unsafe_code)]

use std::path::Path;

use super::{device_keys, dxgi, graphics_kernel};
use crate::system::listed::{RegistryEntry, RegistryList};

/// Those that the graphics kernel names, and then those in the keys of the devices. Most drivers
/// are in both lists.
pub(super) fn lists() -> [RegistryList; 2] {
    // A 32-bit program on 64-bit Windows has a value of its own.
    let value =
        if clmux_os::is_emulated_32_bit() { "OpenCLDriverNameWow" } else { "OpenCLDriverName" };
    let in_keys = device_keys::list(value);

    let mut drivers = graphics_kernel::paths_named(value);
    drivers.retain(|(_, library)| !is_refused(library.as_ref(), &in_keys));
    // DXGI is slow to start, so it is asked only if there is something to put in order.
    let are_several = drivers.windows(2).any(|pair| !pair[0].1.eq_ignore_ascii_case(&pair[1].1));
    if are_several && let Some(order) = dxgi::adapter_order() {
        let place_of = |adapter| order.iter().position(|&listed| listed == adapter);
        drivers.sort_by_key(|&(adapter, _)| place_of(adapter).unwrap_or(order.len()));
    }
    let entries = drivers.into_iter().map(|(_, library)| RegistryEntry {
        place: format!("{value} of an adapter of the graphics kernel"),
        library: library.into(),
        refusal: None,
    });
    let place = "the adapters of the graphics kernel".into();
    [RegistryList { place, entries: entries.collect() }, in_keys]
}

/// Whether only devices that await a restart name this library. The kernel does not tell of that.
fn is_refused(library: &Path, in_keys: &RegistryList) -> bool {
    let names_it = |entry: &&RegistryEntry| entry.library.as_os_str().eq_ignore_ascii_case(library);
    let mut entries = in_keys.entries.iter().filter(names_it).peekable();
    entries.peek().is_some() && entries.all(|entry| entry.refusal.is_some())
}
