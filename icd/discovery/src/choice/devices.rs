//! `CLMUX_DEVICES`.

use clmux_dispatch::types::*;

use super::terms::{Pattern, Term, parse_terms, rank};
use crate::platform::Device;

#[derive(Clone, Debug, Default)]
pub struct DeviceChoice(Vec<Term<Selector>>);

#[derive(Clone, Debug)]
enum Selector {
    /// The devices of a type, or the one at an index among them.
    Type(cl_device_type, Option<usize>),
    Name(Pattern),
}

impl Selector {
    fn parse(text: &str) -> Result<Self, &'static str> {
        let (word, index) =
            text.split_once(':').map_or((text, None), |(word, index)| (word, Some(index)));
        let device_type = match word.trim_end() {
            "all" => CL_DEVICE_TYPE_ALL,
            "gpu" => CL_DEVICE_TYPE_GPU,
            "cpu" => CL_DEVICE_TYPE_CPU,
            "accelerator" => CL_DEVICE_TYPE_ACCELERATOR,
            "custom" => CL_DEVICE_TYPE_CUSTOM,
            _ => return Ok(Self::Name(Pattern::new(text))),
        };
        let index = index.map(|index| index.trim().parse()).transpose();
        Ok(Self::Type(device_type, index.or(Err("a number after the colon, as in gpu:1"))?))
    }

    fn matches(&self, device: &Device, all: &[&Device]) -> bool {
        match self {
            Self::Name(pattern) => pattern.matches(&device.name),
            Self::Type(device_type, None) => device.counts_as(*device_type),
            Self::Type(device_type, Some(index)) => {
                let mut of_type = all.iter().filter(|other| other.counts_as(*device_type));
                of_type.nth(*index).is_some_and(|chosen| chosen.handle == device.handle)
            }
        }
    }
}

impl DeviceChoice {
    /// The error says what was expected.
    pub fn parse(list: &str) -> Result<Self, &'static str> {
        parse_terms(list, Selector::parse).map(Self)
    }

    /// Whether devices are being chosen at all. Under `all` they are: empty platforms vanish.
    pub fn is_active(&self) -> bool {
        !self.0.is_empty()
    }

    /// Whether programs see `device`. `all` is every platform's devices, in platform order.
    pub fn takes(&self, device: &Device, all: &[&Device]) -> bool {
        rank(&self.0, |selector| selector.matches(device, all)).is_some()
    }

    /// The patterns that match none of `all`.
    pub fn unmatched<'a>(&'a self, all: &'a [&Device]) -> impl Iterator<Item = &'a str> {
        let idle =
            |term: &&Term<Selector>| !all.iter().any(|device| term.selector.matches(device, all));
        self.0.iter().filter(idle).map(|term| term.text.as_str())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn taken(list: &str) -> Vec<String> {
        let devices = [
            Device::example(1, CL_DEVICE_TYPE_GPU, "NVIDIA H100 80GB "),
            Device::example(2, CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU, "Simulator"),
            Device::example(3, CL_DEVICE_TYPE_GPU, "gfx90a:xnack-"),
            Device::example(4, CL_DEVICE_TYPE_CPU, "llvmpipe (LLVM 15, 256 bits)"),
        ];
        let all: Vec<_> = devices.iter().collect();
        let choice = DeviceChoice::parse(list).unwrap();
        all.iter()
            .filter(|device| choice.takes(device, &all))
            .map(|d| d.name[..3].to_owned())
            .collect()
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
