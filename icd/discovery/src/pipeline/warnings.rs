//! Choices that cannot do what they are meant to, such as patterns that match nothing.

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

/// A sentence if a term goes by the rank, and this process has none.
pub fn about_rank(settings: &Settings) -> Option<String> {
    let term = settings.devices.term_without_rank()?;
    Some(format!(
        "CLMUX_DEVICES: `{term}` finds no rank, since no known launcher started this process, and \
         so takes the first match"
    ))
}

fn sentence(variable: &str, pattern: &str, noun: &str, names: &[&str]) -> String {
    let names = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
    format!("{variable}: `{pattern}` matches no {noun}; the {noun}s are: {names}")
}
