//! The kernel's modules for GPUs.

use std::fs;
use std::path::Path;

use glob::Pattern;

use super::gpus::{Gpu, Vendor, number_in};

/// The first bytes of the IDs of Intel's GPUs since Lunar Lake and Battlemage, which only `xe` runs.
const ONLY_XE: [u32; 6] = [0x64, 0x67, 0xB0, 0xD7, 0xE2, 0xFD];

/// The module that would run this GPU. `None` if the kernel lists its modules, and none takes it.
pub(crate) fn module_for(gpu: &Gpu) -> Option<&'static str> {
    let device = Path::new("/sys/bus/pci/devices").join(gpu.pci?.to_string());
    let needs_xe = number_in(&device.join("device")).is_some_and(|id| ONLY_XE.contains(&(id >> 8)));
    let modules: &[_] = match gpu.vendor {
        // It is no part of the kernel, and distributions rename it.
        Vendor::Nvidia => return Some("nvidia"),
        Vendor::Amd => &["amdgpu", "radeon"],
        _ if needs_xe => &["xe"],
        _ => &["i915", "xe"],
    };
    let (Ok(own), Some(aliases)) = (fs::read_to_string(device.join("modalias")), aliases()) else {
        return Some(modules[0]);
    };
    modules.iter().copied().find(|module| {
        let of_module =
            |line| str::strip_prefix(line, "alias ")?.strip_suffix(module)?.strip_suffix(' ');
        let mut patterns = aliases.lines().filter_map(of_module);
        patterns.any(|pattern| Pattern::new(pattern).is_ok_and(|it| it.matches(own.trim())))
    })
}

/// A line `alias PATTERN MODULE` for each kind of device that a module takes. A container has none.
fn aliases() -> Option<String> {
    let release = fs::read_to_string("/proc/sys/kernel/osrelease").ok()?;
    fs::read_to_string(format!("/lib/modules/{}/modules.alias", release.trim())).ok()
}

/// The version of NVIDIA's kernel module.
pub(crate) fn nvidia_module_version() -> Option<String> {
    let text = fs::read_to_string("/sys/module/nvidia/version");
    let text = text.or_else(|_| fs::read_to_string("/proc/driver/nvidia/version")).ok()?;
    let is_version =
        |word: &&str| word.contains('.') && word.split('.').all(|it| it.parse::<u32>().is_ok());
    text.split_whitespace().find(is_version).map(str::to_owned)
}
