//! Findings about which devices programs see, and in what order.

use std::env;

use clmux_discovery::Settings;
use clmux_discovery::search::Source;

use crate::child::{DeviceFacts, Kernel};
use crate::commands::doctor::context::DoctorContext;
use crate::commands::doctor::drivers::pattern_for;
use crate::commands::doctor::machine;
use crate::commands::doctor::report::{Driver, Finding, RUSTICL, Report, Severity, Shown};
use crate::drivers::scope::Scope;
use crate::os;
use crate::remedy::Remedy;

pub(super) fn of(
    report: &Report,
    context: &DoctorContext<'_>,
    earlier: &[Finding],
) -> Vec<Finding> {
    let is_said = earlier.iter().any(|finding| finding.code == "rusticl_not_enabled");
    let rusticl = (!is_said).then(|| rusticl_not_enabled(report, context)).flatten();
    let order = gpu_not_first(report, context.settings);
    rusticl.into_iter().chain(order).chain(offered_twice(report)).collect()
}

fn rusticl_not_enabled(report: &Report, context: &DoctorContext<'_>) -> Option<Finding> {
    const VARIABLE: &str = "RUSTICL_ENABLE";
    let rusticl = report
        .drivers
        .iter()
        .find(|it| it.is_used() && it.has_platform(RUSTICL) && it.devices().next().is_none())?;
    let gives_devices = |value: &String| {
        rusticl
            .load_in(&context.trials.with(VARIABLE, value))
            .is_some_and(|it| it.devices().next().is_some())
    };
    let wanted = [machine::rusticl_drivers(), "llvmpipe".into()].into_iter().find(gives_devices)?;
    let cause = match env::var_os(VARIABLE).filter(|value| !value.is_empty()) {
        None => format!("rusticl has no devices, since {VARIABLE} is not set"),
        Some(value) => format!("rusticl has no devices under {VARIABLE}={}", value.display()),
    };
    let remedy = Remedy::new("to use it", os::set_variable(VARIABLE, wanted));
    Some(
        Severity::fault_if(!report.ok)
            .finding("rusticl_not_enabled", cause, remedy)
            .about(&rusticl.subject.name),
    )
}

/// Containers set `OCL_ICD_FILENAMES` with a CPU in front, which goes unnoticed under ocl-icd.
fn gpu_not_first(report: &Report, settings: &Settings) -> Option<Finding> {
    let has_gpu = |shown: &&Shown| {
        let mut gpus = report.devices().filter(|device| device.facts.is_gpu());
        gpus.any(|gpu| gpu.kernel == Kernel::Ran && shown.devices.contains(&gpu.facts.name))
    };
    let first = report.order.first().filter(|first| !has_gpu(first))?;
    let better = report.order.iter().find(has_gpu)?;
    let mut subjects = report.drivers.iter().map(|driver| &driver.subject);
    let put_first =
        subjects.any(|it| it.name == first.driver && it.candidate.source == Source::Filenames);
    let chosen = settings.given("CLMUX_DRIVERS").is_some();
    (put_first && !chosen && better.driver != first.driver).then(|| {
        let cause = format!(
            "OCL_ICD_FILENAMES puts {} before the GPU of {}, and many programs take the first",
            first.platform, better.platform
        );
        let list = format!("{},*", pattern_for(&better.driver));
        let remedy = Remedy::new("to put the GPU first", os::set_variable("CLMUX_DRIVERS", list));
        Severity::Note.finding("gpu_not_first", cause, remedy)
    })
}

/// A program that uses every GPU would run twice on this one.
fn offered_twice(report: &Report) -> Vec<Finding> {
    let place =
        |driver: &&Driver| report.order.iter().position(|it| it.driver == driver.subject.name);
    let mut drivers: Vec<_> =
        report.drivers.iter().filter(|driver| place(driver).is_some()).collect();
    drivers.sort_by_key(place);
    let pairs = drivers
        .iter()
        .enumerate()
        .flat_map(|(at, &second)| drivers[..at].iter().map(move |&first| (first, second)));
    let findings = pairs.filter_map(|(first, second)| {
        let same = |own: &DeviceFacts| {
            visible(first).find(|it| it.identity().is_same_device(&own.identity(), false))
        };
        let (own, other) = visible(second).find_map(|own| Some((own, same(own)?)))?;
        let (first_name, second_name) = (&first.subject.name, &second.subject.name);
        let cause = format!(
            "one GPU{} is offered twice: as {} by {first_name}, and as {} by {second_name}",
            own.pci.map(|address| format!(", at {address},")).unwrap_or_default(),
            other.name,
            own.name
        );
        let covers = |one, all| {
            visible(one).all(|own| {
                visible(all).any(|it| it.identity().is_same_device(&own.identity(), false))
            })
        };
        let spare =
            [(second, first), (first, second)].into_iter().find(|&(one, all)| covers(one, all));
        let remedy = match spare {
            Some((spare, _)) => {
                Remedy::new("to keep one", Scope::USER.command("disable", &spare.subject.name))
            }
            None => Remedy::new(
                "to keep one, leave the other out of CLMUX_DEVICES by its index in",
                format!("{} devices", os::own_name()),
            ),
        };
        Some(Severity::Note.finding("offered_twice", cause, remedy))
    });
    findings.collect()
}

fn visible(driver: &Driver) -> impl Iterator<Item = &DeviceFacts> {
    driver.devices().filter(|device| device.kernel != Kernel::LeftOut).map(|device| &device.facts)
}
