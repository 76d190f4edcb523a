//! The order in which programs see platforms.

#![forbid(unsafe_code)]

use std::cmp::Reverse;

use clmux_dispatch::types::*;

use super::types::{Device, Platform, Precedence};

/// How platforms are put in order.
#[derive(Clone, Copy)]
pub struct Ordering {
    /// Whether those with more GPUs go first.
    pub by_devices: bool,
    /// Whether every platform's devices must be known, since some are to be chosen.
    pub chooses_devices: bool,
}

impl Ordering {
    /// Whether [`Self::apply`] would ask a driver for its devices, which may start its threads.
    pub fn needs_devices(self, platforms: &[Platform]) -> bool {
        let all: Vec<_> = platforms.iter().map(|platform| platform.precedence).collect();
        all.iter().any(|&precedence| self.must_ask(precedence, &all))
    }

    /// Sorts them, having asked for the devices that matter.
    pub fn apply(self, platforms: &mut [Platform]) {
        let all: Vec<_> = platforms.iter().map(|platform| platform.precedence).collect();
        for platform in platforms.iter_mut().filter(|it| self.must_ask(it.precedence, &all)) {
            tracing::debug!("asking {} for its devices", platform.driver);
            if self.chooses_devices {
                platform.ask_for_identities()
            } else {
                platform.ask_for_devices()
            }
        }
        platforms.sort_by_cached_key(|it| key(it.precedence, counted(it), self.by_devices));
    }

    fn must_ask(self, precedence: Precedence, all: &[Precedence]) -> bool {
        self.chooses_devices || self.by_devices && devices_matter(precedence, all)
    }
}

/// Whether the devices of the platform with this precedence decide its place among `all`.
fn devices_matter(precedence: Precedence, all: &[Precedence]) -> bool {
    precedence.sortable && all.iter().filter(|other| **other == precedence).nth(1).is_some()
}

/// Where the system has put the GPUs in order, one counts for as much as many. Otherwise
/// OpenCLOn12, which offers every GPU a second time, would go before their own drivers.
fn counted(platform: &Platform) -> &[Device] {
    let gpu = platform.devices.iter().find(|device| device.counts_as(CL_DEVICE_TYPE_GPU));
    gpu.filter(|_| platform.is_ordered_by_system).map_or(&platform.devices, std::slice::from_ref)
}

/// By precedence, then most GPUs, CPUs and devices. A stable sort leaves ties in the order found.
fn key(precedence: Precedence, devices: &[Device], by_devices: bool) -> impl Ord + use<> {
    let counted = if by_devices && precedence.sortable { devices } else { &[] };
    let count = |wanted| counted.iter().filter(|device| device.counts_as(wanted)).count();
    (precedence, Reverse([CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_ALL].map(count)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn devices(types: &[cl_device_type]) -> Vec<Device> {
        types.iter().map(|&device_type| Device::example(1, device_type, "")).collect()
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        /// Asking for devices can take a driver long, so it is skipped where it cannot matter.
        #[test]
        fn devices_that_do_not_matter_never_change_the_order(
            platforms in prop::collection::vec((0..3_usize, any::<bool>(), prop::collection::vec(0..16_u64, 0..3)), 0..6),
        ) {
            let all: Vec<_> = platforms.iter().map(|&(rank, sortable, _)| Precedence { rank, sortable }).collect();
            let order = |thrifty: bool| {
                let mut order: Vec<_> = (0..all.len()).collect();
                order.sort_by_key(|&index| {
                    let asked = !thrifty || devices_matter(all[index], &all);
                    key(all[index], &devices(if asked { &platforms[index].2 } else { &[] }), true)
                });
                order
            };
            prop_assert_eq!(order(true), order(false));
        }

        #[test]
        fn one_gpu_beats_any_number_of_other_devices(others in prop::collection::vec(prop::sample::select(vec![2, 6, 8, 15]), 0..9)) {
            let same = Precedence { rank: 0, sortable: true };
            prop_assert!(key(same, &devices(&[CL_DEVICE_TYPE_GPU]), true) < key(same, &devices(&others), true));
        }
    }
}
