//! The machine's GPUs, and whether a platform offers each.

use serde::Serialize;

#[cfg(unix)]
use super::machine::{self, Vendor};
#[cfg(unix)]
use crate::child::{DeviceFacts, as_text};

#[cfg(unix)]
#[derive(Serialize)]
pub(crate) struct Gpu {
    #[serde(skip)]
    pub(super) hardware: machine::Gpu,
    pub(super) vendor: Option<&'static str>,
    #[serde(serialize_with = "as_text")]
    pci: Option<clmux_discovery::platform::PciAddress>,
    kernel_driver: Option<String>,
    pub(super) offered: bool,
}

/// A GPU is known by its PCI address. A device that gives none stands for one GPU of its vendor.
#[cfg(unix)]
pub(super) fn of<'a>(devices: impl Iterator<Item = &'a DeviceFacts>) -> Vec<Gpu> {
    let devices: Vec<_> = devices.filter(|device| device.is_gpu()).collect();
    let gpus = machine::gpus();
    let is_placed =
        |device: &DeviceFacts| device.pci.is_some() && gpus.iter().any(|it| it.pci == device.pci);
    let mut unplaced: Vec<_> = devices.iter().filter(|device| !is_placed(device)).collect();
    let described = gpus.into_iter().map(|gpu| {
        let may_be_it = |device: &&&DeviceFacts| {
            let vendor = device.vendor_id.and_then(Vendor::with_id);
            let is_elsewhere = gpu.pci.is_some() && device.pci.is_some();
            !is_elsewhere && (vendor.is_none_or(|it| it == gpu.vendor) || gpu.vendor == Vendor::Wsl)
        };
        let offered = gpu.pci.is_some() && devices.iter().any(|device| device.pci == gpu.pci)
            || unplaced.iter().position(may_be_it).map(|index| unplaced.remove(index)).is_some();
        let vendor = match gpu.vendor {
            Vendor::Nvidia => Some("NVIDIA"),
            Vendor::Amd => Some("AMD"),
            Vendor::Intel => Some("Intel"),
            Vendor::Integrated | Vendor::Wsl => None,
        };
        Gpu {
            vendor,
            pci: gpu.pci,
            kernel_driver: gpu.kernel_driver.clone(),
            offered,
            hardware: gpu,
        }
    });
    described.collect()
}

/// Windows's drivers come with their hardware, which is not looked at.
#[cfg(windows)]
#[derive(Serialize)]
pub(crate) struct Gpu {
    pub(super) offered: bool,
}

#[cfg(windows)]
pub(super) fn of<T>(_devices: T) -> Vec<Gpu> {
    Vec::new()
}
