//! What stands between a GPU and its driver in the kernel: modules, device files and permissions.

use std::path::{Path, PathBuf};

use super::serving::{is_makers, makers_driver, offers_any};
use crate::commands::doctor::machine::{self, Gpu};
use crate::commands::doctor::report::Severity::{Fault, Note};
use crate::commands::doctor::report::{Finding, Report, Severity};
use crate::os;
use crate::remedy::Remedy;

/// Why a GPU is not offered.
pub(super) type Reason = (Severity, String, Remedy);

/// A finding for each file that keeps a GPU from being offered.
pub(super) fn no_permission(report: &Report) -> Vec<Finding> {
    // Where others are offered, a batch system has most likely locked the rest.
    let missed =
        report.gpus.iter().map(|gpu| &gpu.hardware).filter(|it| !offers_any(it.vendor, report));
    let mut files: Vec<_> = missed.flat_map(|gpu| forbidden_files(gpu, report)).collect();
    if report.gpus.is_empty() && !report.devices().any(|device| device.facts.is_gpu()) {
        files = machine::forbidden_files_of_unknown_gpus();
    }
    files.sort_unstable();
    files.dedup();
    let finding = |file: PathBuf| {
        let cause =
            format!("you have no permission to use {}, so drivers miss its GPU", file.display());
        Fault.finding("no_permission", cause, machine::gain_access(&file))
    };
    files.into_iter().map(finding).collect()
}

pub(super) fn forbidden_files(gpu: &Gpu, report: &Report) -> Vec<PathBuf> {
    machine::forbidden_files(gpu, makers_driver(gpu, report).is_some())
}

/// No module runs it for this system.
pub(super) fn without_module(gpu: &Gpu) -> Option<Reason> {
    match gpu.kernel_driver.as_deref() {
        None => {
            let remedy = match machine::module_for(gpu) {
                Some(module) => Remedy::new(
                    "load its module; if that fails, install it or a newer kernel, or see `dmesg` for \
                     Secure Boot or firmware",
                    os::as_administrator(&format!("modprobe {module}")),
                ),
                None => Remedy::new(
                    "no module of this kernel knows it, so install a newer kernel, with all its modules",
                    None,
                ),
            };
            Some((Fault, "no driver of the kernel runs it".into(), remedy))
        }
        Some("vfio-pci" | "pci-stub") => {
            let remedy = Remedy::new("use it in that machine", None);
            Some((Note, "it is set aside for a virtual machine".into(), remedy))
        }
        Some(_) => None,
    }
}

/// Its module runs, and a driver cannot talk to that.
pub(super) fn out_of_reach(gpu: &Gpu, report: &Report) -> Option<Reason> {
    let others_work = offers_any(gpu.vendor, report);
    let needed = match gpu.kernel_driver.as_deref()? {
        "nvidia" if others_work => return None,
        "nvidia" => return nvidia_files().or_else(|| nvidia_versions(gpu, report)),
        "amdgpu" => makers_driver(gpu, report).map(|_| Path::new("/dev/kfd")),
        _ => None,
    };
    let file = gpu.render_node.as_deref().into_iter().chain(needed).find(|it| !it.exists())?;
    let advice = format!("in a container, start it with `--device {}`", file.display());
    let cause = format!("{} is missing", file.display());
    Some((Severity::fault_if(!others_work), cause, Remedy::new(advice, None)))
}

fn nvidia_files() -> Option<Reason> {
    let file =
        ["/dev/nvidiactl", "/dev/nvidia-uvm"].into_iter().find(|it| !Path::new(it).exists())?;
    let advice =
        "in a container, start it with `--gpus all`; elsewhere, load the module and make the files";
    let remedy = Remedy::new(advice, "nvidia-modprobe -u -c=0".to_owned());
    Some((Fault, format!("{file} is missing"), remedy))
}

fn nvidia_versions(gpu: &Gpu, report: &Report) -> Option<Reason> {
    let refused = || report.drivers.iter().find(|it| is_makers(gpu, &it.subject.candidate));
    let library = makers_driver(gpu, report).or_else(refused)?.file()?.canonicalize().ok()?;
    let module = machine::nvidia_module_version()?;
    let version = version_of(&library).filter(|version| *version != module)?;
    let cause = format!(
        "the kernel's module has version {module}, and {} has {version}",
        library.display()
    );
    let advice = "restart the machine, so that the module of the upgraded driver is loaded; if they \
                  still differ, remove the driver that does not match";
    Some((Fault, cause, Remedy::new(advice, os::as_administrator("reboot"))))
}

/// `550.107.02` for `libnvidia-opencl.so.550.107.02`.
fn version_of(library: &Path) -> Option<&str> {
    let (_, version) = library.file_name()?.to_str()?.split_once(".so.")?;
    version.contains('.').then_some(version)
}
