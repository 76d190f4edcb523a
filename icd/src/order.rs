//! The order in which programs see platforms.

#![forbid(unsafe_code)]

use std::cmp::Reverse;

use clmux_dispatch::types::*;

use crate::Device;
use crate::platform::Precedence;

/// Whether the devices of the platform with this precedence decide its place among `all`.
pub(crate) fn devices_matter(precedence: Precedence, all: &[Precedence]) -> bool {
    precedence.sortable && all.iter().filter(|other| **other == precedence).nth(1).is_some()
}

/// By precedence, then most GPUs, CPUs and devices. A stable sort leaves ties in the order found.
pub(crate) fn key(
    precedence: Precedence,
    devices: &[Device],
    by_devices: bool,
) -> impl Ord + use<> {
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
