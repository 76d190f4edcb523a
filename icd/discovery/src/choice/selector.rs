//! One term of `CLMUX_DEVICES`.

use clmux_dispatch::types::*;

use super::terms::Pattern;
use crate::platform::{PciAddress, Uuid};

#[derive(Clone, Debug)]
pub(super) enum Selector {
    Type(cl_device_type, Option<Index>),
    Name(Pattern),
    /// `PATTERN:INDEX`. It holds the whole text too, since a device's name may end like that.
    IndexedName(Pattern, Index, Pattern),
    Pci(PciAddress),
    Uuid(Uuid),
}

/// Which one of the devices that match.
#[derive(Clone, Copy, Debug)]
pub(super) enum Index {
    At(usize),
    /// By the local rank, wrapping round.
    Rank,
}

impl Index {
    fn parse(text: &str) -> Option<Self> {
        if text == "rank" { Some(Self::Rank) } else { text.parse().ok().map(Self::At) }
    }
}

impl Selector {
    pub(super) fn parse(text: &str) -> Result<Self, &'static str> {
        const INDEX: &str = "a number after the colon, as in gpu:1, or `rank`";
        let (word, rest) = split(text.split_once(':'), text);
        let device_type = match (word, rest) {
            ("all", _) => CL_DEVICE_TYPE_ALL,
            ("gpu", _) => CL_DEVICE_TYPE_GPU,
            ("cpu", _) => CL_DEVICE_TYPE_CPU,
            ("accelerator", _) => CL_DEVICE_TYPE_ACCELERATOR,
            ("custom", _) => CL_DEVICE_TYPE_CUSTOM,
            ("pci", Some(address)) => {
                return PciAddress::parse(address)
                    .map(Self::at)
                    .ok_or("an address, as in pci:0000:01:00.0");
            }
            ("uuid", Some(uuid)) => {
                return Uuid::parse(uuid)
                    .map(Self::Uuid)
                    .ok_or("32 hexadecimal digits after `uuid:`");
            }
            _ if let Some(address) = PciAddress::parse(text) => return Ok(Self::at(address)),
            _ if let Some(uuid) = Uuid::parse(text) => return Ok(Self::Uuid(uuid)),
            _ => {
                return match split(text.rsplit_once(':'), text) {
                    (_, Some("")) => Err(INDEX),
                    (name, Some(index)) if let Some(index) = Index::parse(index) => {
                        Ok(Self::IndexedName(Pattern::new(name), index, Pattern::new(text)))
                    }
                    _ => Ok(Self::Name(Pattern::new(text))),
                };
            }
        };
        Ok(Self::Type(device_type, rest.map(|index| Index::parse(index).ok_or(INDEX)).transpose()?))
    }

    /// `lspci` leaves out a domain of 0.
    fn at(address: PciAddress) -> Self {
        Self::Pci(PciAddress { domain: address.domain.or(Some(0)), ..address })
    }
}

fn split<'a>(parts: Option<(&'a str, &'a str)>, whole: &'a str) -> (&'a str, Option<&'a str>) {
    parts.map_or((whole, None), |(left, right)| (left.trim(), Some(right.trim())))
}
