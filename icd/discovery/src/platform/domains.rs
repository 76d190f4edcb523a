//! Completing the PCI addresses that a driver gives without their domain.
//!
//! The GPUs of some machines, such as nodes of AMD's MI300A, differ in nothing else.

#![forbid(unsafe_code)]

use std::fs;

use super::identity::{DeviceIdentity, PciAddress};

/// Gives each such address the domain of the only card that it can mean, and takes away one that can
/// mean several. `vendor_of` gives the vendor of the device with that index.
pub(super) fn complete(
    identities: &mut [DeviceIdentity],
    vendor_of: impl Fn(usize) -> Option<u32>,
) {
    let given: Vec<_> = identities.iter().map(|identity| identity.pci).collect();
    for (index, identity) in identities.iter_mut().enumerate() {
        let Some(partial) = identity.pci.filter(|it| it.domain.is_none()) else { continue };
        let is_shared = given.iter().filter(|other| **other == Some(partial)).count() > 1;
        identity.pci = match cards_at(partial, vendor_of(index))[..] {
            [only] => Some(only),
            [] if !is_shared => Some(partial),
            _ => None,
        };
    }
}

/// The vendor's cards that Linux lists at this address, in any domain.
fn cards_at(partial: PciAddress, vendor: Option<u32>) -> Vec<PciAddress> {
    let Some(vendor) = vendor.filter(|_| cfg!(target_os = "linux")) else { return Vec::new() };
    let mut cards = Vec::new();
    let Ok(mut entries) = fs::read_dir("/sys/bus/pci/devices") else { return cards };
    while let Some(Ok(entry)) = entries.next() {
        if let Some(address) = entry.file_name().to_str().and_then(PciAddress::parse)
            && address.may_be(partial)
            && let Ok(maker) = fs::read_to_string(entry.path().join("vendor"))
            && maker.trim() == format!("{vendor:#06x}")
        {
            cards.push(address);
        }
    }
    cards
}
