//! Why no platform offers a GPU that the machine has.

use clmux_discovery::Code;
use clmux_discovery::search::Candidate;

use super::installed_drivers;
use super::kernel::{self, Reason};
use super::serving::{is_makers, offers_any, serves};
use crate::commands::doctor::context::{DoctorContext, Progress};
use crate::commands::doctor::hardware::Gpu;
use crate::commands::doctor::machine::{self, Vendor};
use crate::commands::doctor::report::Severity::{Fault, Note};
use crate::commands::doctor::report::{Driver, Finding, RUSTICL, Report};
use crate::drivers::installed;
use crate::drivers::scope::Scope;
use crate::os;
use crate::remedy::Remedy;

const CODE: &str = "gpu_not_offered";

/// A finding for each kind of GPU that is not offered, unless one of the `earlier` ones explains it.
pub(crate) fn of(
    report: &Report,
    context: &DoctorContext<'_>,
    earlier: &[Finding],
) -> Vec<Finding> {
    let mut missing: Vec<_> = report.gpus.iter().filter(|gpu| !gpu.offered).collect();
    let mut findings = Vec::new();
    while let Some(&gpu) = missing.first() {
        let _progress = Progress::with("the GPUs");
        let own = &gpu.hardware;
        let kind = |it: &Gpu| {
            let own = &it.hardware;
            let module = own.kernel_driver.clone().ok_or_else(|| machine::module_for(own));
            (own.vendor, module, own.is_within_reach(), it.guessed)
        };
        let is_alike = |other: &mut &Gpu| kind(other) == kind(gpu);
        let alike: Vec<_> = missing.extract_if(.., is_alike).collect();
        if let Some(finding) = (Case { gpu: own, report, context, earlier }).explain() {
            let cause = format!("no platform offers {}: {}", title(&alike), finding.cause);
            findings.push(Finding { cause, ..finding });
        }
    }
    findings
}

fn title(gpus: &[&Gpu]) -> String {
    let addresses: Vec<_> =
        gpus.iter().filter_map(|gpu| Some(gpu.hardware.pci?.to_string())).collect();
    let vendor = gpus[0].vendor.map(|name| format!("{name} ")).unwrap_or_default();
    if gpus[0].guessed {
        return format!("{} of the {vendor}GPUs, and the driver does not say which", gpus.len());
    }
    let plural = if gpus.len() > 1 { "s" } else { "" };
    let place = if addresses.is_empty() {
        "of this machine".into()
    } else {
        format!("at {}", addresses.join(", "))
    };
    format!("the {vendor}GPU{plural} {place}")
}

/// One GPU that is not offered, and all that is known.
struct Case<'a> {
    gpu: &'a machine::Gpu,
    report: &'a Report,
    context: &'a DoctorContext<'a>,
    earlier: &'a [Finding],
}

impl Case<'_> {
    /// From the kernel upwards: the first thing that is in the way.
    fn explain(&self) -> Option<Finding> {
        let Self { gpu, report, context, earlier } = *self;
        let finding = |(severity, cause, remedy): Reason| severity.finding(CODE, cause, remedy);
        // A driver that is left out has had no chance to make its device files.
        let first = kernel::without_module(gpu)
            .or_else(|| self.by_choice(is_makers))
            .or_else(|| kernel::out_of_reach(gpu, report))
            .or_else(|| self.not_given());
        if let Some(reason) = first {
            return Some(finding(reason));
        }
        if self.is_explained() {
            return None;
        }
        if let Some(reason) = installed_drivers::older_than_the_kernel(gpu, report, &context.trials)
        {
            return Some(finding(reason));
        }
        if let Some(finding) = installed_drivers::rusticl_not_enabled(gpu, report, &context.trials)
        {
            return Some(finding);
        }
        let last = installed_drivers::not_taken(gpu, report).or_else(|| self.by_choice(serves));
        Some(finding(last.unwrap_or_else(|| installed_drivers::none(gpu, report, earlier))))
    }

    /// Short of a permission, every driver fails; and a driver's own fault has its own remedy.
    fn is_explained(&self) -> bool {
        let is_its_driver = |name: &String| {
            let mut named = self.report.drivers.iter().filter(|it| it.subject.name == *name);
            self.gpu.vendor.has_driver_called(name)
                || self.gpu.mesa_driver().is_some() && name == RUSTICL
                || named.any(|it| serves(self.gpu, &it.subject.candidate))
        };
        let explains = |finding: &Finding| {
            let is_reason = finding.severity == Fault && finding.code != "kernel_failed"
                || finding.code == "devices_hidden";
            is_reason && finding.driver.as_ref().is_some_and(is_its_driver)
        };
        self.earlier.iter().any(explains)
            || !kernel::forbidden_files(self.gpu, self.report).is_empty()
    }

    /// Its driver offers others, and this one is kept from it.
    fn not_given(&self) -> Option<Reason> {
        if !offers_any(self.gpu.vendor, self.report) {
            return None;
        }
        let cause = match kernel::forbidden_files(self.gpu, self.report).first() {
            Some(file) => format!("you may not use {}", file.display()),
            None if self.gpu.vendor == Vendor::Nvidia && !self.is_explained() => {
                "the driver offers only others".into()
            }
            None => return None,
        };
        let advice = "a container or a batch job has only the GPUs that it was given";
        Some((Note, cause, Remedy::new(advice, None)))
    }

    /// A driver that `suits` it is there, and the user has left out all that do.
    fn by_choice(&self, suits: fn(&machine::Gpu, &Candidate) -> bool) -> Option<Reason> {
        let DoctorContext { prefix, settings, .. } = self.context;
        let drivers =
            self.report.drivers.iter().filter(|it| suits(self.gpu, &it.subject.candidate));
        if drivers.clone().any(Driver::is_used) {
            return None;
        }
        let reason = |cause, line| Some((Note, cause, Remedy::new("to use it", line)));
        for subject in drivers.clone().map(|driver| &driver.subject) {
            let name = &subject.name;
            if subject.is_refused_as(&[Code::Disabled]) {
                return reason(format!("{name} is disabled"), Scope::USER.command("enable", name));
            }
            if subject.is_refused_as(&[Code::LeftOut]) {
                let line = os::set_variable("CLMUX_DRIVERS", "all");
                return reason(format!("CLMUX_DRIVERS leaves {name} out"), line);
            }
            if subject.is_refused_as(&[Code::NotReached]) && settings.backend.is_some() {
                let cause = format!("CLMUX_BACKEND takes the place of {name}");
                return reason(cause, os::unset_variable("CLMUX_BACKEND"));
            }
        }
        let variable = installed::redirection(settings).filter(|_| drivers.count() == 0)?;
        let hidden =
            installed::usual(&prefix.location()).into_iter().find(|it| suits(self.gpu, it))?;
        reason(format!("{variable} hides {}", hidden.name), os::unset_variable(variable))
    }
}
