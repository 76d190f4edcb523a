//! What tells one physical device from another, whichever driver offers it.

#![forbid(unsafe_code)]

use std::fmt;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DeviceIdentity {
    pub pci: Option<PciAddress>,
    pub uuid: Option<Uuid>,
}

impl DeviceIdentity {
    /// Whether both are known to be the same device. Parts of one GPU, as under NVIDIA's MIG,
    /// share an address, and two drivers may each have a UUID of their own for one GPU.
    pub fn is_same_device(&self, other: &Self, is_same_driver: bool) -> bool {
        let same_uuid = self.uuid.is_some() && self.uuid == other.uuid;
        let same_address = self.pci.zip(other.pci).is_some_and(|(own, other)| own.may_be(other));
        let other_address = self.pci.zip(other.pci).is_some() && !same_address;
        !is_same_driver && (same_address || same_uuid && !other_address)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PciAddress {
    /// Not every driver gives it.
    pub domain: Option<u32>,
    pub bus: u8,
    pub device: u8,
    pub function: u8,
}

impl PciAddress {
    /// Reads `0000:01:00.0`, and the same with the longer domain of `nvidia-smi`, or with none.
    pub fn parse(text: &str) -> Option<Self> {
        let number =
            |text: &str| u32::from_str_radix(text, 16).ok().filter(|_| !text.starts_with('+'));
        let byte = |text| u8::try_from(number(text)?).ok();
        let (rest, function) = text.rsplit_once('.')?;
        let (rest, device) = rest.rsplit_once(':')?;
        let (domain, bus) = match rest.split_once(':') {
            Some((domain, bus)) => (Some(number(domain)?), bus),
            None => (None, rest),
        };
        Some(Self {
            domain,
            bus: byte(bus)?,
            device: byte(device).filter(|&device| device < 32)?,
            function: byte(function).filter(|&function| function < 8)?,
        })
    }

    /// Whether the two agree in all that is known of both.
    pub fn may_be(self, other: Self) -> bool {
        Self { domain: self.domain.or(other.domain), ..self }
            == Self { domain: other.domain.or(self.domain), ..other }
    }
}

impl fmt::Display for PciAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { domain, bus, device, function } = self;
        if let Some(domain) = domain {
            write!(f, "{domain:04x}:")?;
        }
        write!(f, "{bus:02x}:{device:02x}.{function:x}")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Uuid(pub [u8; 16]);

impl Uuid {
    /// Reads 32 hexadecimal digits, with or without dashes, and with or without the `GPU-` or
    /// `MIG-` that `nvidia-smi` puts in front.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.to_ascii_lowercase();
        let digits = ["gpu-", "mig-"].iter().find_map(|start| text.strip_prefix(start));
        let digits = digits.unwrap_or(&text).replace('-', "");
        let is_whole = digits.len() == 32 && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
        let mut bytes = [0; 16];
        for (index, byte) in bytes.iter_mut().enumerate() {
            *byte = u8::from_str_radix(digits.get(2 * index..2 * index + 2)?, 16).ok()?;
        }
        is_whole.then_some(Self(bytes))
    }
}

impl fmt::Display for Uuid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(index, byte)| {
            write!(f, "{}{byte:02x}", if matches!(index, 4 | 6 | 8 | 10) { "-" } else { "" })
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn what_is_no_address_or_uuid_is_refused() {
        for text in
            ["", "01:00", "1:2:3:4.0", "100:00.0", "01:20.0", "01:00.8", "+1:00.0", "gfx90a:1.0"]
        {
            assert_eq!(PciAddress::parse(text), None, "{text}");
        }
        for text in ["", "GPU-8932f937", &"0".repeat(33), &"+1".repeat(16), &"é".repeat(16)] {
            assert_eq!(Uuid::parse(text), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn an_address_is_read_as_each_tool_prints_it(domain: u32, bus: u8, device in 0..32_u8, function in 0..8_u8) {
            let address = PciAddress { domain: Some(domain), bus, device, function };
            let short = format!("{bus:02X}:{device:02X}.{function}");
            prop_assert_eq!(PciAddress::parse(&address.to_string()), Some(address));
            prop_assert_eq!(PciAddress::parse(&format!("{domain:08X}:{short}")), Some(address));
            prop_assert_eq!(PciAddress::parse(&short), Some(PciAddress { domain: None, ..address }));
        }

        #[test]
        fn a_uuid_is_read_as_each_tool_prints_it(bytes: [u8; 16]) {
            let text = Uuid(bytes).to_string();
            for form in [format!("GPU-{text}"), text.replace('-', "").to_uppercase(), text] {
                prop_assert_eq!(Uuid::parse(&form), Some(Uuid(bytes)));
            }
        }
    }
}
