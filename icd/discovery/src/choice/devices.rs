//! `CLMUX_DEVICES`.

use super::selector::{Index, Selector};
use super::terms::{Term, parse_terms, rank};
use crate::platform::{Device, DeviceIdentity, DriverName, Platform};

#[derive(Clone, Debug, Default)]
pub struct DeviceChoice {
    terms: Vec<Term<Selector>>,
    /// This process's place among those of its job on this machine, if a term needs it.
    local_rank: Option<u32>,
}

impl DeviceChoice {
    /// The error says what was expected.
    pub fn parse(list: &str) -> Result<Self, &'static str> {
        parse_terms(list, Selector::parse).map(|terms| Self { terms, local_rank: None })
    }

    /// Whether devices are being chosen at all. Under `all` they are: empty platforms vanish.
    pub fn is_active(&self) -> bool {
        !self.terms.is_empty()
    }

    /// Asks `find` for the local rank, if a term needs it.
    pub(crate) fn with_local_rank(self, find: impl FnOnce() -> Option<u32>) -> Self {
        Self { local_rank: self.term_by_rank().and_then(|_| find()), ..self }
    }

    /// The term that goes by the rank, if this process has none. It then takes the first match.
    pub fn term_without_rank(&self) -> Option<&str> {
        self.term_by_rank().filter(|_| self.local_rank.is_none())
    }

    fn term_by_rank(&self) -> Option<&str> {
        use Selector::{IndexedName, Type};
        let by_rank = |term: &&Term<_>| {
            matches!(term.selector, Type(_, Some(Index::Rank)) | IndexedName(_, Index::Rank, _))
        };
        self.terms.iter().find(by_rank).map(|term| term.text.as_str())
    }

    /// The choice among the devices of these platforms, which are in order.
    pub fn among<'a>(&'a self, platforms: impl IntoIterator<Item = &'a Platform>) -> Selection<'a> {
        let offers = platforms.into_iter().flat_map(|platform| {
            platform.devices.iter().enumerate().map(|(index, device)| Offer {
                device,
                identity: platform.identities.get(index).copied().unwrap_or_default(),
                driver: &platform.driver,
            })
        });
        Selection { choice: self, offers: offers.collect() }
    }
}

/// A choice, and the devices that it is made among.
pub struct Selection<'a> {
    choice: &'a DeviceChoice,
    offers: Vec<Offer<'a>>,
}

/// A device, as one driver offers it.
#[derive(Clone, Copy)]
struct Offer<'a> {
    device: &'a Device,
    identity: DeviceIdentity,
    driver: &'a DriverName,
}

impl<'a> Selection<'a> {
    /// Whether programs see `device`.
    pub fn takes(&self, device: &Device) -> bool {
        let known = self.offers.iter().find(|offer| offer.device.handle == device.handle);
        let identity = known.map(|offer| offer.identity).unwrap_or_default();
        rank(&self.choice.terms, |selector| self.matches(selector, device, &identity)).is_some()
    }

    /// The terms that match no device.
    pub fn unmatched(&self) -> Vec<&'a str> {
        let is_idle = |term: &&Term<_>| {
            !self.offers.iter().any(|it| self.matches(&term.selector, it.device, &it.identity))
        };
        self.choice.terms.iter().filter(is_idle).map(|term| term.text.as_str()).collect()
    }

    pub fn devices(&self) -> impl Iterator<Item = &'a Device> {
        self.offers.iter().map(|offer| offer.device)
    }

    fn matches(&self, selector: &Selector, device: &Device, identity: &DeviceIdentity) -> bool {
        match selector {
            Selector::Type(wanted, None) => device.counts_as(*wanted),
            Selector::Type(wanted, Some(index)) => {
                self.is_at(device, *index, &|it| it.counts_as(*wanted))
            }
            Selector::Name(pattern) => pattern.matches(&device.name),
            Selector::IndexedName(pattern, index, whole) => {
                whole.matches(&device.name)
                    || self.is_at(device, *index, &|it| pattern.matches(&it.name))
            }
            Selector::Pci(address) => identity.pci.is_some_and(|own| own.may_be(*address)),
            Selector::Uuid(uuid) => identity.uuid == Some(*uuid),
        }
    }

    fn is_at(&self, device: &Device, index: Index, counts: &dyn Fn(&Device) -> bool) -> bool {
        let mut counted: Vec<&Offer<'_>> = Vec::new();
        for offer in self.offers.iter().filter(|offer| counts(offer.device)) {
            // Two ranks must not share a GPU, merely because two drivers offer it.
            let repeats = |it: &&Offer<'_>| {
                it.identity.is_same_device(&offer.identity, it.driver == offer.driver)
            };
            if matches!(index, Index::At(_)) || !counted.iter().any(repeats) {
                counted.push(offer);
            }
        }
        let place = match index {
            Index::At(place) => place,
            Index::Rank => self.choice.local_rank.unwrap_or(0) as usize % counted.len().max(1),
        };
        counted.get(place).is_some_and(|chosen| chosen.device.handle == device.handle)
    }
}

#[cfg(test)]
mod tests {
    use clmux_dispatch::types::*;
    use proptest::prelude::*;

    use super::*;

    fn taken(list: &str) -> Vec<String> {
        let devices = [
            Device::example(1, CL_DEVICE_TYPE_GPU, "NVIDIA H100 80GB "),
            Device::example(2, CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU, "Simulator"),
            Device::example(3, CL_DEVICE_TYPE_GPU, "gfx90a:xnack-"),
            Device::example(4, CL_DEVICE_TYPE_CPU, "llvmpipe (LLVM 15, 256 bits)"),
        ];
        let (choice, driver) = (&DeviceChoice::parse(list).unwrap(), &DriverName::new("fake"));
        let offer = |device| Offer { device, identity: DeviceIdentity::default(), driver };
        let selection = Selection { choice, offers: devices.iter().map(offer).collect() };
        let taken = devices.iter().filter(|device| selection.takes(device));
        taken.map(|device| device.name[..3].to_owned()).collect()
    }

    #[test]
    fn devices_are_chosen_by_type_index_and_name() {
        assert_eq!(taken("GPU"), ["NVI", "gfx"]);
        assert_eq!(taken("gpu : 1, cpu"), ["gfx", "llv"]);
        assert_eq!(taken("*h100*gb"), ["NVI"]);
        assert_eq!(taken("gfx90a:*"), ["gfx"]);
        assert_eq!(taken("!*llvmpipe*,!gpu:0"), ["Sim", "gfx"]);
        assert_eq!(taken("llvmpipe (LLVM 15, 256 bits), gpu:0"), ["NVI", "llv"]);
        assert_eq!(taken("all:1"), ["Sim"]);
        assert_eq!(taken("*i* : 1"), ["Sim"]);
        assert_eq!(taken("gpu:rank"), ["NVI"]);
        assert!(DeviceChoice::parse("*h100*:").is_err() && DeviceChoice::parse("pci:1").is_err());
        assert!(taken("gpu:2").is_empty());
        assert!(DeviceChoice::parse("gpu:one").is_err());
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_term_and_its_negation_divide_the_devices(term in "(gpu|cpu|all)(:[0-3])?|[a-z*?]{1,4}") {
            prop_assert_eq!(taken(&term).len() + taken(&format!("!{term}")).len(), 4);
        }

        #[test]
        fn a_list_takes_what_any_term_takes_less_what_any_excludes(
            terms in prop::collection::vec("!?((gpu|cpu|all)(:[0-3])?|[a-z*?é]{1,4})", 1..5),
        ) {
            let (excluding, taking): (Vec<_>, Vec<_>) = terms.iter().partition(|term| term.starts_with('!'));
            let mut expected = taken("all");
            expected.retain(|name| taking.is_empty() || taking.iter().any(|term| taken(term).contains(name)));
            expected.retain(|name| !excluding.iter().any(|term| taken(&term[1..]).contains(name)));
            prop_assert_eq!(taken(&terms.join(" , ").to_uppercase()), expected);
        }

        #[test]
        fn a_type_with_a_colon_is_refused_unless_a_number_follows(rest in "[ 0-9a-q:.é-]{0,4}") {
            let is_number = !rest.trim().is_empty() && rest.trim().bytes().all(|byte| byte.is_ascii_digit());
            prop_assert_eq!(DeviceChoice::parse(&format!("cpu:{rest}")).is_ok(), is_number);
        }
    }
}
