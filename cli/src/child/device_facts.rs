//! What a child tells of a device.

#![forbid(unsafe_code)]

use clmux_discovery::Platform;
use clmux_discovery::platform::{DeviceIdentity, PciAddress, Uuid};
use clmux_dispatch::types::*;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct DeviceFacts {
    pub(crate) name: String,
    #[serde(rename = "type")]
    pub(crate) device_type: DeviceType,
    pub(crate) vendor_id: Option<u32>,
    pub(crate) memory_bytes: Option<u64>,
    #[serde(serialize_with = "as_text", deserialize_with = "pci_from_text")]
    pub(crate) pci: Option<PciAddress>,
    #[serde(serialize_with = "as_text", deserialize_with = "uuid_from_text")]
    pub(crate) uuid: Option<Uuid>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum DeviceType {
    Gpu,
    Cpu,
    Accelerator,
    Custom,
    /// None of these, or both CPU and GPU.
    Other,
}

impl DeviceType {
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Gpu => "gpu",
            Self::Cpu => "cpu",
            Self::Accelerator => "accelerator",
            Self::Custom => "custom",
            Self::Other => "other",
        }
    }
}

impl DeviceFacts {
    /// Those of each device of a platform that was asked for their identities.
    pub(super) fn of_all(platform: &Platform) -> impl Iterator<Item = Self> {
        const TYPES: [(cl_device_type, DeviceType); 4] = [
            (CL_DEVICE_TYPE_GPU, DeviceType::Gpu),
            (CL_DEVICE_TYPE_CPU, DeviceType::Cpu),
            (CL_DEVICE_TYPE_ACCELERATOR, DeviceType::Accelerator),
            (CL_DEVICE_TYPE_CUSTOM, DeviceType::Custom),
        ];
        platform.devices.iter().zip(&platform.identities).map(|(device, identity)| {
            let known = TYPES.iter().find(|(bit, _)| device.counts_as(*bit));
            Self {
                name: device.name.trim().into(),
                device_type: known.map_or(DeviceType::Other, |&(_, device_type)| device_type),
                vendor_id: platform
                    .device_info(device, CL_DEVICE_VENDOR_ID)
                    .map(u32::from_ne_bytes),
                memory_bytes: platform
                    .device_info(device, CL_DEVICE_GLOBAL_MEM_SIZE)
                    .map(u64::from_ne_bytes),
                pci: identity.pci,
                uuid: identity.uuid,
            }
        })
    }

    pub(crate) fn is_gpu(&self) -> bool {
        self.device_type == DeviceType::Gpu
    }

    pub(crate) fn identity(&self) -> DeviceIdentity {
        DeviceIdentity { pci: self.pci, uuid: self.uuid }
    }
}

pub(crate) fn as_text<S: Serializer>(
    value: &Option<impl ToString>,
    to: S,
) -> Result<S::Ok, S::Error> {
    value.as_ref().map(ToString::to_string).serialize(to)
}

fn pci_from_text<'a, D: Deserializer<'a>>(from: D) -> Result<Option<PciAddress>, D::Error> {
    Ok(Option::<String>::deserialize(from)?.and_then(|text| PciAddress::parse(&text)))
}

fn uuid_from_text<'a, D: Deserializer<'a>>(from: D) -> Result<Option<Uuid>, D::Error> {
    Ok(Option::<String>::deserialize(from)?.and_then(|text| Uuid::parse(&text)))
}
