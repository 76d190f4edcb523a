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
    /// Whether `offered` is right only as a count, since a driver does not say which GPUs it has.
    pub(super) guessed: bool,
}

/// A GPU is known by its PCI address. A device that gives none stands for one GPU of its vendor.
#[cfg(unix)]
pub(super) fn of<'a>(devices: impl Iterator<Item = &'a DeviceFacts>) -> Vec<Gpu> {
    let devices: Vec<_> = devices.filter(|device| device.is_gpu()).collect();
    let hardware = machine::gpus();
    let is_at = |device: &DeviceFacts, gpu: &machine::Gpu| {
        device.pci.zip(gpu.pci).is_some_and(|(own, other)| own.may_be(other))
    };
    let mut unplaced = devices.clone();
    unplaced.retain(|device| !hardware.iter().any(|gpu| is_at(device, gpu)));
    let all_unplaced = unplaced.clone();

    let mut gpus = Vec::new();
    for gpu in hardware {
        let is_placed = devices.iter().any(|device| is_at(device, &gpu));
        let stand_in = unplaced.iter().position(|device| !is_placed && may_be(device, &gpu));
        gpus.push(Gpu {
            vendor: gpu.vendor.name(),
            pci: gpu.pci,
            kernel_driver: gpu.kernel_driver.clone(),
            offered: is_placed || stand_in.map(|index| unplaced.remove(index)).is_some(),
            guessed: !is_placed && all_unplaced.iter().any(|device| may_be(device, &gpu)),
            hardware: gpu,
        });
    }
    // If there are devices enough for all that they may be, it does not matter which is which.
    if gpus.iter().all(|gpu| gpu.offered || !gpu.guessed) {
        gpus.iter_mut().for_each(|gpu| gpu.guessed = false);
    }
    gpus
}

/// Whether a device that has no address of a GPU's may be this one.
#[cfg(unix)]
fn may_be(device: &DeviceFacts, gpu: &machine::Gpu) -> bool {
    let vendor = device.vendor_id.and_then(Vendor::with_id);
    let is_elsewhere = gpu.pci.is_some() && device.pci.is_some();
    gpu.is_within_reach() && !is_elsewhere && vendor.is_none_or(|it| gpu.vendor.may_be(it))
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
