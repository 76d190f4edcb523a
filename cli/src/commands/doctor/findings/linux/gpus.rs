//! Why no platform offers a GPU that the machine has.

use std::env;
use std::path::Path;

use clmux_discovery::Code;

use super::nvidia;
use crate::commands::doctor::context::{DoctorContext, Progress};
use crate::commands::doctor::hardware::Gpu;
use crate::commands::doctor::machine::{self, Packaged, Vendor};
use crate::commands::doctor::report::Severity::{Fault, Note};
use crate::commands::doctor::report::{Driver, Finding, RUSTICL, Report, Severity};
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
        let (own, has_node) =
            (&gpu.hardware, |it: &machine::Gpu| it.render_node.as_deref().map(Path::exists));
        let is_alike = |other: &mut &Gpu| {
            let other = &other.hardware;
            (other.vendor, &other.kernel_driver, has_node(other))
                == (own.vendor, &own.kernel_driver, has_node(own))
        };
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
        if let Some(finding) = self.in_the_kernel() {
            return Some(finding);
        }
        // Short of a permission, every driver fails; and a driver's own fault has its own remedy.
        let explains = |finding: &Finding| {
            let is_its_drivers =
                finding.driver.as_deref().is_some_and(|name| self.is_served_by(name));
            finding.code == "no_permission"
                || is_its_drivers && (finding.severity == Fault || finding.code == "devices_hidden")
        };
        if self.earlier.iter().any(explains) {
            return None;
        }
        self.by_choice()
            .or_else(|| self.rusticl_not_enabled())
            .or_else(|| Some(self.without_a_driver()))
    }

    fn in_the_kernel(&self) -> Option<Finding> {
        let machine::Gpu { vendor, kernel_driver, render_node, .. } = self.gpu;
        let finding =
            |severity: Severity, cause: String, remedy| Some(severity.finding(CODE, cause, remedy));
        let others_work =
            self.report.gpus.iter().any(|it| it.offered && it.hardware.vendor == *vendor);
        let absent = |file: &Path| {
            let advice = format!("in a container, start it with `--device {}`", file.display());
            let severity = if others_work { Note } else { Fault };
            finding(severity, format!("{} is missing", file.display()), Remedy::new(advice, None))
        };
        match (kernel_driver.as_deref(), render_node) {
            (None, _) => {
                let module = match vendor {
                    Vendor::Nvidia => "nvidia",
                    Vendor::Amd => "amdgpu",
                    _ => "i915",
                };
                let advice = "load its module; if that fails, install it, or see `dmesg` for Secure Boot or firmware";
                let command = os::as_administrator(&format!("modprobe {module}"));
                finding(
                    Fault,
                    "no driver of the kernel runs it".into(),
                    Remedy::new(advice, command),
                )
            }
            (Some("vfio-pci" | "pci-stub"), _) => finding(
                Note,
                "it is set aside for a virtual machine".into(),
                Remedy::new("use it in that machine", None),
            ),
            (Some("nvidia"), _) if others_work => None,
            (Some("nvidia"), _) => {
                let driver = self.own_driver().or_else(|| self.makers_drivers().next());
                let (cause, remedy) = nvidia::obstacle(driver)?;
                finding(Fault, cause, remedy)
            }
            (_, Some(node)) if !node.exists() => absent(node),
            (Some("amdgpu"), _)
                if self.own_driver().is_some() && !Path::new("/dev/kfd").exists() =>
            {
                absent(Path::new("/dev/kfd"))
            }
            _ => None,
        }
    }

    /// Its driver is there, and the user has left it out.
    fn by_choice(&self) -> Option<Finding> {
        let DoctorContext { prefix, settings, .. } = self.context;
        let mut serving = self
            .report
            .drivers
            .iter()
            .map(|it| &it.subject)
            .filter(|it| self.is_served_by(&it.name));
        if let Some(subject) = serving.find(|it| it.is_refused_as(&[Code::Disabled, Code::LeftOut]))
        {
            let name = &subject.name;
            let (cause, command) = if subject.is_refused_as(&[Code::Disabled]) {
                (format!("{name} is disabled"), Scope::USER.command("enable", name))
            } else {
                (
                    format!("CLMUX_DRIVERS leaves {name} out"),
                    os::set_variable("CLMUX_DRIVERS", "all"),
                )
            };
            return Some(Note.finding(CODE, cause, Remedy::new("to use it", command)));
        }
        let variable = installed::redirection(settings)?;
        let is_here = |name: &str| self.report.drivers.iter().any(|it| it.subject.name == name);
        let mut usual = installed::usual(&prefix.location()).into_iter().map(|it| it.name);
        let hidden =
            usual.find(|name| self.is_served_by(name.as_str()) && !is_here(name.as_str()))?;
        let remedy = Remedy::new("to use it", os::unset_variable(variable));
        Some(Note.finding(CODE, format!("{variable} hides {hidden}"), remedy))
    }

    fn rusticl_not_enabled(&self) -> Option<Finding> {
        const VARIABLE: &str = "RUSTICL_ENABLE";
        let (name, rusticl) = (self.gpu.mesa_driver()?, self.rusticl()?);
        let given = env::var(VARIABLE).ok().filter(|value| !value.is_empty());
        let wanted = given.map_or(name.into(), |given| format!("{given},{name}"));
        let loaded = rusticl.load_in(&self.context.trials.with(VARIABLE, &wanted))?;
        let present = rusticl.devices().filter(|device| device.facts.is_gpu()).count();
        (loaded.devices().filter(|device| device.is_gpu()).count() > present).then(|| {
            let cause = format!("rusticl would, if {VARIABLE} had {name}");
            let remedy = Remedy::new("to use it", os::set_variable(VARIABLE, wanted));
            Fault.finding("rusticl_not_enabled", cause, remedy).about(&rusticl.subject.name)
        })
    }

    /// Names a package only for a driver that programs do not find.
    fn without_a_driver(&self) -> Finding {
        let vendor = self.gpu.vendor;
        if vendor == Vendor::Wsl && Path::new("/usr/lib/wsl/lib/libcuda.so.1").exists() {
            let remedy =
                Remedy::new("use PoCL's CUDA back end, which conda-forge has as pocl-cuda", None);
            return Fault.finding(CODE, "NVIDIA's driver has no OpenCL under WSL2".into(), remedy);
        }
        let makers = match (vendor, self.gpu.kernel_driver.as_deref()) {
            (_, Some("nouveau")) => None,
            // Of the makers, only Intel has one for WSL2 that distributions pack.
            (Vendor::Wsl, _) => Some(Vendor::Intel),
            _ => Some(vendor),
        };
        let makers = makers.filter(|_| self.own_driver().is_none()).map(Packaged::Of);
        let mesa = (self.gpu.mesa_driver().is_some() && self.rusticl().is_none())
            .then_some(Packaged::Mesa);
        let command = makers.into_iter().chain(mesa).find_map(machine::get_driver);
        let tried: Vec<_> = self
            .own_driver()
            .into_iter()
            .chain(self.gpu.mesa_driver().and(self.rusticl()))
            .map(|it| it.subject.name.as_str())
            .collect();
        let cause = match &tried[..] {
            [] => "no driver for it is installed".to_owned(),
            names => format!("{} loads, and does not take it", names.join(" and ")),
        };
        let others_work =
            self.report.gpus.iter().any(|it| it.offered && it.hardware.vendor == vendor);
        match (command, vendor) {
            (_, Vendor::Nvidia) if others_work => Note.finding(
                CODE,
                cause,
                Remedy::new("a container or a batch job has only the GPUs that it was given", None),
            ),
            (Some(command), Vendor::Nvidia) => {
                let advice = "in a container, add `compute` to NVIDIA_DRIVER_CAPABILITIES; elsewhere, install one";
                Fault.finding(CODE, cause, Remedy::new(advice, command))
            }
            (Some(command), _) => Fault.finding(CODE, cause, Remedy::new("install one", command)),
            (None, _) => {
                let advice = "get a driver for this very model from its maker; it may be too new, or too old, for these";
                Note.finding(CODE, cause, Remedy::new(advice, None))
            }
        }
    }

    /// The driver of the GPU's maker, if that loads.
    fn own_driver(&self) -> Option<&Driver> {
        self.makers_drivers().find(|it| it.loads())
    }

    fn makers_drivers(&self) -> impl Iterator<Item = &Driver> {
        self.report.drivers.iter().filter(|it| self.is_makers(&it.subject.name))
    }

    fn rusticl(&self) -> Option<&Driver> {
        self.report.drivers.iter().find(|driver| driver.has_platform(RUSTICL))
    }

    fn is_served_by(&self, driver: &str) -> bool {
        self.is_makers(driver)
            || self.gpu.mesa_driver().is_some() && driver.to_lowercase().contains(RUSTICL)
    }

    /// By the names that the makers give their vendor files and libraries.
    fn is_makers(&self, driver: &str) -> bool {
        let name = driver.to_lowercase();
        match self.gpu.vendor {
            Vendor::Nvidia => name.contains("nvidia"),
            Vendor::Amd => name.contains("amd") || name.contains("rocm"),
            // `intel64` is the driver for the CPU.
            Vendor::Intel | Vendor::Wsl => {
                name == "intel"
                    || ["igdrcl", "intel-neo", "intel_legacy"].iter().any(|it| name.contains(it))
            }
            Vendor::Integrated => ["mali", "adreno"].iter().any(|it| name.contains(it)),
        }
    }
}
