//! Findings about what failed: drivers, devices, layers, folders and settings.

use std::env;
use std::path::Path;

use clmux_discovery::search::Source;
use clmux_discovery::settings::{Complaint, Origin};
use clmux_discovery::{Code, Rejection, Settings};

use super::system;
use crate::child::{Device, DeviceFacts, Kernel};
use crate::commands::doctor::context::DoctorContext;
use crate::commands::doctor::machine;
use crate::commands::doctor::report::Severity::Fault;
use crate::commands::doctor::report::{Clash, Driver, Finding, Place, Report, Subject};
use crate::drivers::registration;
use crate::drivers::scope::Scope;
use crate::os;
use crate::remedy::Remedy;

pub(super) fn of(report: &Report, context: &DoctorContext<'_>) -> Vec<Finding> {
    let settings = context.settings;
    let drivers = report.drivers.iter().flat_map(|driver| of_driver(driver, report, context));
    let layers = report.layers.iter().filter_map(|layer| of_layer(&layer.subject, settings));
    (settings.complaints.iter().map(|complaint| of_complaint(complaint, settings)))
        .chain(report.places.iter().filter_map(of_place))
        .chain(drivers)
        .chain(report.clashes.iter().map(of_clash))
        .chain(layers)
        .collect()
}

fn of_complaint(complaint: &Complaint, settings: &Settings) -> Finding {
    let remedy = match &complaint.origin {
        Origin::File { path, .. } => Remedy::new("correct the file", os::edit(path)),
        Origin::Environment => {
            let malformed = settings.malformed.iter().find(|it| it.complaint() == *complaint);
            let variable = malformed.map(|malformed| malformed.value.name);
            Remedy::new("correct the variable, or unset it", variable.map(os::unset_variable))
        }
    };
    Fault.finding("bad_setting", complaint.to_string(), remedy)
}

fn of_place(Place { folder, error, .. }: &Place) -> Option<Finding> {
    let cause = format!("{} cannot be searched: {}", folder.display(), error.as_ref()?);
    let command = folder.is_dir().then(|| os::make_readable(folder));
    Some(Fault.finding("bad_folder", cause, Remedy::new("make it a readable folder", command)))
}

fn of_driver(driver: &Driver, report: &Report, context: &DoctorContext<'_>) -> Vec<Finding> {
    let subject @ Subject { name, source, .. } = &driver.subject;
    let other = report.loader_in_use().filter(|loader| !loader.identity.is_clmux());
    let harms_other = other.is_some_and(|loader| subject.is_fatal() || loader.failure.is_some());
    let mut findings = Vec::new();
    for refusal in
        subject.refusal.iter().chain(&driver.refused_platforms).filter(|it| it.is_fault())
    {
        let is_probed = context.settings.probe && other.is_none();
        let harm = if subject.is_fatal() && !is_probed { "; so will programs" } else { "" };
        let cause = format!("{name} (from {source}): {refusal}{harm}");
        if let Some((detail, remedy)) = system::cure_driver(driver, refusal, report, context) {
            findings.push(
                Fault.finding("driver_refused", format!("{cause}; {detail}"), remedy).about(name),
            );
            continue;
        }
        let remedy =
            mend(subject, refusal).unwrap_or_else(|| do_without(subject, refusal, harms_other));
        findings.push(Fault.finding("driver_refused", cause, remedy).about(name));
    }
    for (index, device) in driver.devices().enumerate() {
        if let Kernel::Failed(reason) = &device.kernel {
            let cause = format!("{name}: the kernel failed on {}: {reason}", device.facts.name);
            let (cause, remedy) = match system::cure_kernel(driver, index, context) {
                Some((detail, remedy)) => (format!("{cause}; {detail}"), remedy),
                None => (cause, update_or_replace(driver, &device.facts, report)),
            };
            findings.push(Fault.finding("kernel_failed", cause, remedy).about(name));
        }
    }
    findings
}

/// For a driver that fails on `device`. Disabling it helps only if that leaves a better one.
fn update_or_replace(driver: &Driver, device: &DeviceFacts, report: &Report) -> Remedy {
    let has_run = |it: &&Device| it.kernel == Kernel::Ran;
    let is_spare = !driver.devices().any(|it| has_run(&it))
        && report.devices().filter(has_run).any(|it| it.facts.device_type == device.device_type);
    match driver.package().and_then(|package| machine::update(&package)) {
        Some(line) => Remedy::new("update the driver; it may be older than the device", line),
        None if is_spare => {
            Remedy::new("update the driver, or do without it", disable(&driver.subject.name))
        }
        None => Remedy::new("update or reinstall the driver, with its compiler", None),
    }
}

fn of_clash(Clash { drivers, reason }: &Clash) -> Finding {
    let (cause, advice) = match &drivers[..] {
        [] => (format!("even with no driver, a program {reason}"), "reinstall clmux"),
        [only] => (format!("{only} is unreliable: on another try it {reason}"), "do without it"),
        [others @ .., last] => (
            format!(
                "{} and {last} work only apart: with both a program {reason}",
                others.join(", ")
            ),
            "do without one of them, or choose for each program with CLMUX_DRIVERS",
        ),
    };
    Fault.finding("clash", cause, Remedy::new(advice, drivers.last().map(|name| disable(name))))
}

fn of_layer(subject: &Subject, settings: &Settings) -> Option<Finding> {
    let refusal = subject.refusal.as_ref().filter(|refusal| refusal.is_fault())?;
    let cause = format!("the layer {} (from {}): {refusal}", subject.name, subject.source);
    let command = match &subject.candidate.source {
        Source::File(file) => Some(os::set_aside(file)),
        Source::Variable(name) if settings.controls.iter().any(|it| it.variable == *name) => {
            let advice = "reinstall clmux, since no control has any effect without this layer";
            return Some(Fault.finding("layer_refused", cause, Remedy::new(advice, None)));
        }
        Source::Variable(name) => {
            let own = subject.candidate.library.as_ref().ok();
            let others =
                env::join_paths(settings.layers.iter().filter(|layer| Some(*layer) != own));
            Some(match others {
                Ok(others) if !others.is_empty() => os::set_variable(name, others),
                _ => os::unset_variable(name),
            })
        }
        _ => None,
    };
    let remedy = mend(subject, refusal).unwrap_or(Remedy::new(refusal.remedy(), command));
    Some(Fault.finding("layer_refused", cause, remedy))
}

/// A remedy that makes it work, where one is known.
fn mend(Subject { candidate, .. }: &Subject, refusal: &Rejection) -> Option<Remedy> {
    if let Rejection::MissingDependency(library) = refusal {
        return Some(Remedy::new(refusal.remedy(), machine::find_package(library)?));
    }
    let command = match refusal.code() {
        Code::Forbidden => os::make_readable(match (&candidate.library, &candidate.source) {
            (Ok(file), _) | (_, Source::File(file)) => Path::new(file),
            _ => return None,
        }),
        Code::MissingLibrary | Code::Damaged => {
            machine::reinstall(&registration::package_behind(&candidate.source)?)?
        }
        _ => return None,
    };
    Some(Remedy::new(refusal.remedy(), command))
}

/// If it `harms_other` loaders, disabling will not do: they read none of our settings.
fn do_without(
    Subject { candidate, name, .. }: &Subject,
    refusal: &Rejection,
    harms_other: bool,
) -> Remedy {
    let command = match (registration::scope_of(&candidate.source), &candidate.source) {
        (Some(Scope::USER), _) => Scope::USER.command("unregister", name),
        (_, Source::File(file)) if harms_other => os::set_aside(file),
        _ => disable(name),
    };
    Remedy::new(format!("{}; to do without it", refusal.remedy()), command)
}

fn disable(name: &str) -> String {
    Scope::USER.command("disable", name)
}
