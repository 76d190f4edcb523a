//! What to do about the drivers of a GPU that they could reach, and do not offer.

use std::env;
use std::path::Path;

use super::kernel::Reason;
use super::serving::{is_makers, makers_driver, offers_any, serves};
use crate::child::Trials;
use crate::commands::doctor::machine::{self, Gpu, Packaged, Vendor};
use crate::commands::doctor::report::Severity::{Fault, Note};
use crate::commands::doctor::report::{Driver, Finding, RUSTICL, Report, Severity};
use crate::os;
use crate::remedy::Remedy;

/// Intel's releases from before Linux 6.8 misread the size of a GPU's address space there.
pub(super) fn older_than_the_kernel(
    gpu: &Gpu,
    report: &Report,
    trials: &Trials<'_>,
) -> Option<Reason> {
    const WORKAROUND: [(&str, &str); 2] =
        [("NEOReadDebugKeys", "1"), ("OverrideGpuAddressSpace", "48")];
    let driver = makers_driver(gpu, report).filter(|_| gpu.vendor == Vendor::Intel)?;
    let trials =
        WORKAROUND.iter().fold(trials.clone(), |trials, (name, value)| trials.with(name, value));
    if !has_more_gpus(driver, &trials) {
        return None;
    }
    let lines = WORKAROUND.map(|(name, value)| os::set_variable(name, value));
    let advice = format!("update {}; until then", driver.package().as_deref().unwrap_or("it"));
    let cause = format!("{} is older than the kernel", driver.subject.name);
    Some((Fault, cause, Remedy::new(advice, lines.join(" && "))))
}

pub(super) fn rusticl_not_enabled(
    gpu: &Gpu,
    report: &Report,
    trials: &Trials<'_>,
) -> Option<Finding> {
    const VARIABLE: &str = "RUSTICL_ENABLE";
    let (name, rusticl) = (gpu.mesa_driver()?, rusticl(report)?);
    let given = env::var(VARIABLE).ok().filter(|value| !value.is_empty());
    let wanted = given.map_or(name.into(), |given| format!("{given},{name}"));
    has_more_gpus(rusticl, &trials.with(VARIABLE, &wanted)).then(|| {
        let cause = format!("rusticl would, if {VARIABLE} had {name}");
        let remedy = Remedy::new("to use it", os::set_variable(VARIABLE, wanted));
        Fault.finding("rusticl_not_enabled", cause, remedy).about(&rusticl.subject.name)
    })
}

/// A driver for it loads. Updating that comes first, since another may be just as old.
pub(super) fn not_taken(gpu: &Gpu, report: &Report) -> Option<Reason> {
    let rusticl = gpu.mesa_driver().and(rusticl(report));
    let tried = Vec::from_iter(makers_driver(gpu, report).into_iter().chain(rusticl));
    let update = tried.first()?.package().and_then(|package| machine::update(&package));
    let names = Vec::from_iter(tried.iter().map(|driver| driver.subject.name.as_str()));
    let verbs = if names.len() == 1 { "loads, and does" } else { "load, and do" };
    let cause = format!("{} {verbs} not take it", names.join(" and "));

    let other = another_driver(gpu, report);
    let last_resort = match &other {
        Some(line) => format!("try another with `{line}`"),
        None => "get one for this very model from its maker".into(),
    };
    let mut advice = format!(
        "the driver may be older than the GPU or the kernel, or have dropped an old GPU; if updating \
         {} does not help, {last_resort}",
        names[0]
    );
    if update.is_some() {
        advice += ". To update it";
    }
    let severity = Severity::fault_if(other.is_some() || !report.ok);
    Some((severity, cause, Remedy::new(advice, update)))
}

/// Programs get no driver that is known to be for it.
pub(super) fn none(gpu: &Gpu, report: &Report, earlier: &[Finding]) -> Reason {
    let vendor = gpu.vendor;
    if vendor == Vendor::Wsl && Path::new("/usr/lib/wsl/lib/libcuda.so.1").exists() {
        let remedy =
            Remedy::new("use PoCL's CUDA back end, which conda-forge has as pocl-cuda", None);
        return (Fault, "NVIDIA's driver has no OpenCL under WSL2".into(), remedy);
    }
    let unregistered = earlier.iter().filter(|finding| finding.code == "no_vendor_file");
    let mut names = unregistered.filter_map(|finding| finding.driver.as_ref());
    let cause = match names.find(|name| vendor.has_driver_called(name)) {
        _ if offers_any(vendor, report) => {
            "the driver that offers the others does not take it".into()
        }
        Some(name) => {
            format!("programs find no driver for it, and {name}'s library gives no device either")
        }
        None => "programs find no driver for it".into(),
    };
    let line = another_driver(gpu, report);
    let (severity, advice) = match (vendor, &line) {
        (Vendor::Nvidia, Some(_)) => (
            Fault,
            "in a container, add `compute` to NVIDIA_DRIVER_CAPABILITIES; elsewhere, install one",
        ),
        (_, Some(_)) => (Fault, "install one"),
        (Vendor::Board(_), None) => {
            (Fault, "get the OpenCL library for this model and kernel from the board's maker")
        }
        (_, None) => (Note, "get a driver for this very model from its maker"),
    };
    (severity, cause, Remedy::new(advice, line))
}

/// A line that installs a driver for it, of those that programs do not find.
fn another_driver(gpu: &Gpu, report: &Report) -> Option<String> {
    let found = || report.drivers.iter().map(|driver| &driver.subject.candidate);
    let has_makers = found().any(|it| is_makers(gpu, it));
    let has_mesa = found().any(|it| serves(gpu, it) && !is_makers(gpu, it));
    let makers = match (gpu.vendor, gpu.kernel_driver.as_deref()) {
        (_, Some("nouveau")) => None,
        // Of the makers, only Intel has one for WSL2 that distributions pack.
        (Vendor::Wsl, _) => Some(Vendor::Intel),
        (vendor, _) => Some(vendor),
    };
    let makers = makers.filter(|_| !has_makers).map(Packaged::Of);
    let mesa = gpu.mesa_driver().filter(|_| !has_mesa).map(|_| Packaged::Mesa);
    makers.into_iter().chain(mesa).find_map(machine::get_driver)
}

fn rusticl(report: &Report) -> Option<&Driver> {
    report.drivers.iter().find(|driver| driver.has_platform(RUSTICL))
}

fn has_more_gpus(driver: &Driver, trials: &Trials<'_>) -> bool {
    let present = driver.devices().filter(|device| device.facts.is_gpu()).count();
    driver.load_in(trials).is_some_and(|it| it.devices().filter(|it| it.is_gpu()).count() > present)
}
