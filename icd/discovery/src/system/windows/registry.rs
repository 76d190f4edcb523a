//! The drivers and layers that the registry lists.

#![forbid(unsafe_code)]

use std::ffi::OsString;

use super::key::Key;
use super::{adapters, compatibility_pack};
use crate::rejection::Rejection;
use crate::system::listed::{RegistryEntry, RegistryList};

/// Under `HKLM`. A value's name is a driver, and its data is 0 unless the driver is switched off.
pub const VENDORS_KEY: &str = r"SOFTWARE\Khronos\OpenCL\Vendors";
/// Under `HKLM`. A value's name is a layer, and the lowest data goes nearest the drivers.
const LAYERS_KEY: &str = r"SOFTWARE\Khronos\OpenCL\Layers";

/// The drivers that the system lists by other means than vendor files, in the Khronos loader's order.
pub fn registered_drivers() -> Vec<RegistryList> {
    let place = format!(r"HKLM\{VENDORS_KEY}");
    let entries = numbers_in(VENDORS_KEY).into_iter().map(|(library, data)| RegistryEntry {
        place: place.clone(),
        library: library.into(),
        refusal: (data != Some(0)).then_some(Rejection::SwitchedOff),
    });
    let mut lists = Vec::from(adapters::lists());
    lists.extend([compatibility_pack::list(), RegistryList { entries: entries.collect(), place }]);

    // Two cards of one make name one driver, which its installer may put into the key as well.
    let mut met = Vec::new();
    for list in &mut lists {
        list.entries.retain(|entry| {
            let identity = (entry.library.as_os_str().to_ascii_lowercase(), entry.refusal.clone());
            let is_new = !met.contains(&identity);
            met.push(identity);
            is_new
        });
    }
    lists
}

/// The layers that the system lists by other means than layer files.
pub(crate) fn registered_layers() -> Vec<RegistryList> {
    let place = format!(r"HKLM\{LAYERS_KEY}");
    let mut layers = numbers_in(LAYERS_KEY);
    layers.sort_by_key(|&(_, priority)| priority);
    let entries = layers.into_iter().map(|(library, priority)| RegistryEntry {
        place: place.clone(),
        library: library.into(),
        refusal: priority.is_none().then_some(Rejection::SwitchedOff),
    });
    vec![RegistryList { entries: entries.collect(), place }]
}

fn numbers_in(key: &str) -> Vec<(OsString, Option<u32>)> {
    Key::of_machine(key, 0).map_or_else(Vec::new, |key| key.numbers())
}
