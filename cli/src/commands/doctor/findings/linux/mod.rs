//! The findings that rest on ELF files, on the dynamic linker and on the kernel's view of the GPUs.

mod backing;
mod gpus;
mod installed_drivers;
mod kernel;
mod libraries;
mod packaged;
mod process;
mod serving;
mod unopened;
mod variables;
mod versions;

use clmux_discovery::{Code, Rejection};
use libraries::Cure;
pub(super) use process::cure as cure_in_program;

use crate::child::Trials;
use crate::commands::doctor::context::DoctorContext;
use crate::commands::doctor::report::{Driver, Finding, Report};

/// Adds them to those that were found so far.
pub(super) fn add(findings: &mut Vec<Finding>, report: &Report, context: &DoctorContext<'_>) {
    findings.extend(kernel::no_permission(report));
    findings.extend(variables::of(report, context));
    findings.extend(unopened::of(report, context, findings));
    findings.extend(gpus::of(report, context, findings));
    findings.extend(process::of(report, context));
    findings.extend(packaged::of(report, context));
}

/// For a driver that is refused.
pub(super) fn cure_driver(
    driver: &Driver,
    refusal: &Rejection,
    report: &Report,
    context: &DoctorContext<'_>,
) -> Option<Cure> {
    let trials = &context.trials;
    let in_the_way = || libraries::in_the_way(driver, trials);
    match refusal.code() {
        Code::MissingLibrary => libraries::moved(driver, report, trials),
        Code::MissingDependency => libraries::beside(driver, refusal, trials).or_else(in_the_way),
        Code::MissingVersion => {
            let file = driver.file()?;
            let newer = versions::by_newer_copies(&file, refusal, &[], trials);
            newer.or_else(in_the_way).or_else(|| versions::without_cure(&file, refusal))
        }
        Code::Died => backing::driver_beneath(driver, context).or_else(in_the_way),
        Code::Hung => backing::driver_beneath(driver, context),
        Code::Damaged | Code::WrongArchitecture => in_the_way(),
        Code::Unusable => variables::hidden_devices(driver, trials).or_else(|| {
            let gives_an_error = matches!(refusal, Rejection::ListingFailed(_));
            gives_an_error.then(|| unopened::cure_devices(driver, trials))?
        }),
        _ => None,
    }
}

/// For a driver on whose `device` the kernel fails.
pub(super) fn cure_kernel(
    driver: &Driver,
    device: usize,
    context: &DoctorContext<'_>,
) -> Option<Cure> {
    let library = driver.subject.candidate.library.as_ref().ok()?;
    let works = |trials: &Trials<'_>| trials.kernel(library, device).is_ok();
    let trials = &context.trials;
    variables::cure_kernel(driver, trials, works).or_else(|| unopened::cure(driver, trials, works))
}
