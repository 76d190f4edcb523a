//! Patterns that match nothing, which are most likely mistyped.

#![forbid(unsafe_code)]

use crate::choice::DriverName;
use crate::listing::devices_of;
use crate::report::{Report, TakenDriver};
use crate::{Device, Platform, Settings};

/// One sentence for each such pattern of `CLMUX_DRIVERS`, with the names there are.
pub fn about_drivers(settings: &Settings, names: &[&DriverName]) -> Vec<String> {
    let firsts = names.iter().enumerate().filter(|(index, name)| !names[..*index].contains(name));
    let listed: Vec<_> = firsts.map(|(_, name)| name.as_str()).collect();
    let unmatched = settings.drivers.unmatched(names);
    unmatched.map(|pattern| sentence("CLMUX_DRIVERS", pattern, "driver", &listed)).collect()
}

/// The same for `CLMUX_DEVICES`.
pub fn about_devices(settings: &Settings, devices: &[&Device]) -> Vec<String> {
    let listed: Vec<_> = devices.iter().map(|device| device.name.trim()).collect();
    let unmatched = settings.devices.unmatched(devices);
    unmatched.map(|pattern| sentence("CLMUX_DEVICES", pattern, "device", &listed)).collect()
}

pub(crate) fn about_choices(
    settings: &Settings,
    report: &Report<TakenDriver>,
    platforms: &[&Platform],
) -> Vec<String> {
    let named = report
        .verdicts
        .iter()
        .map(|verdict| &verdict.candidate)
        .filter(|candidate| !candidate.source.is_guess());
    let names: Vec<_> = named
        .map(|candidate| &candidate.name)
        .chain(platforms.iter().map(|platform| &platform.driver))
        .collect();
    [about_drivers(settings, &names), about_devices(settings, &devices_of(platforms))].concat()
}

fn sentence(variable: &str, pattern: &str, noun: &str, names: &[&str]) -> String {
    let names = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
    format!("{variable}: `{pattern}` matches no {noun}; the {noun}s are: {names}")
}
