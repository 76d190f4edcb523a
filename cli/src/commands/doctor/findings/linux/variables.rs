//! Drivers that load, and miss devices for a variable or a folder.

use std::env;

use super::libraries::Cure;
use crate::child::Trials;
use crate::commands::doctor::context::{DoctorContext, Progress};
use crate::commands::doctor::report::{Driver, Finding, POCL, Report, Severity};
use crate::os;
use crate::remedy::Remedy;

/// The variables by which drivers are told to hide devices.
const HIDING: [&str; 8] = [
    "CUDA_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",
    "HIP_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "HSA_OVERRIDE_GFX_VERSION",
    "ZE_AFFINITY_MASK",
    "POCL_DEVICES",
    "CL_CONFIG_DEVICES",
];

pub(crate) fn of(report: &Report, context: &DoctorContext<'_>) -> Vec<Finding> {
    let used = report.drivers.iter().filter(|driver| driver.is_used());
    let findings = used.filter_map(|driver| {
        let _progress = Progress::with(&driver.subject.name);
        let severity = Severity::fault_if(driver.devices().next().is_none());
        let finding = hidden_devices(driver, &context.trials)
            .map(|(cause, remedy)| severity.finding("devices_hidden", cause, remedy))
            .or_else(|| pocl_without_cache(driver, &context.trials));
        Some(finding?.about(&driver.subject.name))
    });
    findings.collect()
}

/// PoCL may have its device, and yet be unable to store a kernel.
pub(super) fn cure_kernel(
    driver: &Driver,
    trials: &Trials<'_>,
    works: impl Fn(&Trials<'_>) -> bool,
) -> Option<Cure> {
    let remedy = driver.has_platform(POCL).then(|| with_new_cache(trials, works))??;
    Some(("it works with another cache folder".into(), remedy))
}

/// The variable without which the driver has more devices, and the line that unsets it.
pub(super) fn hidden_devices(driver: &Driver, trials: &Trials<'_>) -> Option<Cure> {
    let set: Vec<_> = HIDING.into_iter().filter(|name| env::var_os(name).is_some()).collect();
    let count_without = |names: &[&'static str]| {
        let trials = names.iter().fold(trials.clone(), |trials, name| trials.with(name, ""));
        driver.load_in(&trials).map_or(0, |loaded| loaded.devices().count())
    };
    let (present, possible) =
        (driver.devices().count(), (!set.is_empty()).then(|| count_without(&set))?);
    if possible <= present {
        return None;
    }
    let alone = set.iter().find(|&&name| set.len() == 1 || count_without(&[name]) == possible);
    let names = alone.map_or(set.join(" "), |name| (*name).to_owned());
    let hidden = crate::text::count(possible - present, "device");
    let cause = format!("{names} hides {hidden} of {}", driver.subject.name);
    Some((cause, Remedy::new("to use all", os::unset_variable(&names))))
}

fn pocl_without_cache(driver: &Driver, trials: &Trials<'_>) -> Option<Finding> {
    let is_pocl = driver.has_platform(POCL) || driver.subject.name.contains("pocl");
    let has_devices = |trials: &Trials<'_>| {
        driver.load_in(trials).is_some_and(|it| it.devices().next().is_some())
    };
    let remedy = (is_pocl && driver.devices().next().is_none())
        .then(|| with_new_cache(trials, has_devices))??;
    let cause =
        format!("{} has no device, since it cannot make its cache folder", driver.subject.name);
    Some(Severity::Fault.finding("cache_unwritable", cause, remedy))
}

/// The remedy of a new cache folder for PoCL, if it `works`. A container's user often has no home.
fn with_new_cache(trials: &Trials<'_>, works: impl Fn(&Trials<'_>) -> bool) -> Option<Remedy> {
    let folder = os::private_folder().ok()?;
    works(&trials.with("POCL_CACHE_DIR", folder.path())).then(|| {
        Remedy::new(
            "give PoCL a cache folder that it can write to",
            r#"export POCL_CACHE_DIR="$(mktemp -d)""#.to_owned(),
        )
    })
}
