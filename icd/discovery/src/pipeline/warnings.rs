//! Patterns that match nothing, which are most likely mistyped.

#![forbid(unsafe_code)]

use crate::choice::Selection;
use crate::platform::DriverName;
use crate::settings::Settings;

/// One sentence for each such pattern of `CLMUX_DRIVERS`, with the names there are.
pub fn about_drivers(settings: &Settings, names: &[&DriverName]) -> Vec<String> {
    let firsts = names.iter().enumerate().filter(|(index, name)| !names[..*index].contains(name));
    let listed: Vec<_> = firsts.map(|(_, name)| name.as_str()).collect();
    let unmatched = settings.drivers.unmatched(names);
    unmatched.map(|pattern| sentence("CLMUX_DRIVERS", pattern, "driver", &listed)).collect()
}

/// The same for `CLMUX_DEVICES`.
pub fn about_selection(selection: &Selection<'_>) -> Vec<String> {
    let listed: Vec<_> = selection.devices().map(|device| device.name.trim()).collect();
    let unmatched = selection.unmatched().into_iter();
    unmatched.map(|pattern| sentence("CLMUX_DEVICES", pattern, "device", &listed)).collect()
}

fn sentence(variable: &str, pattern: &str, noun: &str, names: &[&str]) -> String {
    let names = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
    format!("{variable}: `{pattern}` matches no {noun}; the {noun}s are: {names}")
}
