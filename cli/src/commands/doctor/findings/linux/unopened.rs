//! Drivers that load, and then fail to open a library themselves, such as their compiler.

use std::path::Path;
use std::{env, fs};

use clmux_os::library_path;

use super::libraries::Cure;
use super::serving::{is_for_cpus, serves};
use crate::child::Trials;
use crate::commands::doctor::context::{DoctorContext, Progress};
use crate::commands::doctor::machine;
use crate::commands::doctor::report::{Driver, Finding, Report, Severity};
use crate::os::{self, Obstacle, Unopened};
use crate::remedy::Remedy;

/// A finding for each such driver that has its hardware and no device, unless an `earlier` one says why.
pub(super) fn of(
    report: &Report,
    context: &DoctorContext<'_>,
    earlier: &[Finding],
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for driver in report.drivers.iter().filter(|it| it.is_used() && it.devices().next().is_none()) {
        let (name, candidate) = (&driver.subject.name, &driver.subject.candidate);
        let mut missed = report.gpus.iter().filter(|it| !it.offered).map(|it| &it.hardware);
        let has_hardware = is_for_cpus(candidate)
            || missed.any(|gpu| gpu.is_within_reach() && serves(gpu, candidate));
        let is_explained = earlier.iter().any(|finding| finding.driver.as_ref() == Some(name));
        if has_hardware
            && !is_explained
            && let Some((detail, remedy)) = cure_devices(driver, &context.trials)
        {
            let cause = format!("{name} has no device; {detail}");
            findings.push(Severity::Fault.finding("library_not_opened", cause, remedy).about(name));
        }
    }
    findings
}

pub(super) fn cure_devices(driver: &Driver, trials: &Trials<'_>) -> Option<Cure> {
    cure(driver, trials, |trials| {
        driver.load_in(trials).is_some_and(|it| it.devices().next().is_some())
    })
}

/// Repeats a trial that failed, and asks the dynamic linker what the driver did not get.
pub(super) fn cure(
    driver: &Driver,
    trials: &Trials<'_>,
    works: impl Fn(&Trials<'_>) -> bool,
) -> Option<Cure> {
    let _progress = Progress::with(&driver.subject.name);
    let logs = os::private_folder().ok()?;
    works(&trials.with("LD_DEBUG", "files").with("LD_DEBUG_OUTPUT", logs.path().join("log")));
    // There is one for each process.
    let logs = os::entries(logs.path(), |_| true).into_iter().filter_map(|it| fs::read(it).ok());
    let all: Vec<_> =
        logs.flat_map(|log| os::unopened_in(&String::from_utf8_lossy(&log))).collect();
    // One that it needs comes first. Of others, only one that is there and broken tells anything.
    let is_essential = |it: &Unopened| machine::is_essential(&it.library);
    let is_broken = |it: &Unopened| !matches!(it.obstacle, Obstacle::Absent);
    let telling = all.iter().filter(|it| is_essential(it) || is_broken(it));
    let Unopened { library, obstacle } =
        telling.min_by_key(|it| (!is_essential(it), !is_broken(it)))?;
    let unproven = |advice: &str, line| {
        let doubt = "it may not need that, so update the driver if this does not help: ";
        Remedy::new(
            [if machine::is_essential(library) { "" } else { doubt }, advice].concat(),
            line,
        )
    };

    let (detail, missing) = match obstacle {
        Obstacle::Absent => ("which is missing".into(), library.as_path()),
        Obstacle::Needs(name) => {
            (format!("which needs {name}, and that is missing"), name.as_ref())
        }
        Obstacle::Error(message) => {
            let line = os::package_of(library).and_then(|package| machine::update(&package));
            let remedy = unproven("get a build of it that suits the driver and this system", line);
            return Some((format!("it could not open {}: {message}", library.display()), remedy));
        }
    };
    let remedy = from_beside(driver, missing, trials, works).unwrap_or_else(|| {
        let name = missing.file_name().unwrap_or_default().to_string_lossy();
        unproven("install the package that has that library", machine::find_package(&name))
    });
    Some((format!("it could not open {}, {detail}", library.display()), remedy))
}

/// The line that leads to a copy of the `missing` library near the driver, if it then `works`.
fn from_beside(
    driver: &Driver,
    missing: &Path,
    trials: &Trials<'_>,
    works: impl Fn(&Trials<'_>) -> bool,
) -> Option<Remedy> {
    let copy = machine::beside_driver(&driver.file()?, missing)?;
    let list =
        env::join_paths(library_path().into_iter().chain([copy.parent()?.components().collect()]))
            .ok()?;
    let advice = format!("send the dynamic linker to {}", copy.display());
    works(&trials.with("LD_LIBRARY_PATH", &list))
        .then(|| Remedy::new(advice, os::set_variable("LD_LIBRARY_PATH", list)))
}
