//! The questions that the loader itself asks a driver.

use std::ffi::CStr;
use std::ptr;

use clmux_dispatch::types::*;
use clmux_dispatch::{RawFn, Version, signature};

use super::domains;
use super::identity::{DeviceIdentity, PciAddress, Uuid};
use super::types::{Device, Handle, Platform};

/// Larger answers are taken for nonsense.
const MAX_TEXT: usize = 1 << 20;
const MAX_DEVICES: cl_uint = 4096;

/// # Safety
/// `info` is the `clGetPlatformInfo` or `clGetDeviceInfo` that suits `object`.
pub(crate) unsafe fn text(
    info: signature::clGetPlatformInfo,
    object: Handle,
    query: cl_uint,
) -> Option<String> {
    // SAFETY: `info` suits the object, and `sized_text` gives room for `size` bytes.
    sized_text(|size, value, size_ret| unsafe {
        info(object.as_ptr(), query, size, value, size_ret)
    })
}

/// Asks `get` for the size, and then for the text, in the manner of `clGet…Info`.
pub fn sized_text(get: impl Fn(usize, *mut c_void, *mut usize) -> cl_int) -> Option<String> {
    let mut size = 0;
    if get(0, ptr::null_mut(), &mut size) != CL_SUCCESS || size > MAX_TEXT {
        return None;
    }
    let mut bytes = vec![0_u8; size + 1];
    let status = get(size, bytes.as_mut_ptr().cast(), ptr::null_mut());
    let text = bytes.split(|&byte| byte == 0).next().filter(|_| status == CL_SUCCESS)?;
    Some(String::from_utf8_lossy(text).into_owned())
}

/// The number in `OpenCL 3.0 whatever`.
pub(crate) fn version(text: &str) -> Option<Version> {
    let (major, rest) = text.trim_start().strip_prefix("OpenCL")?.split_once('.')?;
    let minor = rest.split(|c: char| !c.is_ascii_digit()).next()?;
    Some(Version(major.trim().parse().ok()?, minor.parse().ok()?))
}

/// # Safety
/// `address_of` is a `clGetExtensionFunctionAddress`.
pub(crate) unsafe fn extension(address_of: RawFn, name: &CStr) -> Option<RawFn> {
    // SAFETY: that function has this type, and the name is a C string.
    RawFn::new(unsafe {
        address_of.cast::<signature::clGetExtensionFunctionAddress>()(name.as_ptr())
    })
}

impl Platform {
    /// The driver's own answer to `clGetExtensionFunctionAddress`.
    pub fn extension(&self, name: &CStr) -> Option<RawFn> {
        // SAFETY: that is what `address_of` holds, and a driver is mapped while its platform is in use.
        unsafe { extension(self.extensions.address_of?, name) }
    }

    /// The driver's own answer to `clGetDeviceIDs`.
    pub fn device_handles(&self, device_type: cl_device_type) -> Result<Vec<Handle>, cl_int> {
        let get = |room: &mut [cl_device_id]| {
            let (mut count, length) = (0, room.len() as cl_uint);
            let list = if room.is_empty() { ptr::null_mut() } else { room.as_mut_ptr() };
            // SAFETY: this is the platform's own table, and there is room for `length`.
            match unsafe {
                (self.table().clGetDeviceIDs)(
                    self.handle.as_ptr(),
                    device_type,
                    length,
                    list,
                    &mut count,
                )
            } {
                CL_SUCCESS => Ok(count.min(MAX_DEVICES) as usize),
                CL_DEVICE_NOT_FOUND => Ok(0),
                error => Err(error),
            }
        };
        let mut devices = vec![ptr::null_mut(); get(&mut [])?];
        if !devices.is_empty() {
            get(&mut devices)?;
        }
        Ok(devices.into_iter().filter(|device| !device.is_null()).map(Handle::new).collect())
    }

    /// Fills in [`Platform::devices`].
    pub fn ask_for_devices(&mut self) {
        let mut handles = self.device_handles(CL_DEVICE_TYPE_ALL).unwrap_or_default();
        // Before OpenCL 3.1, "all" leaves custom devices out.
        for custom in self.device_handles(CL_DEVICE_TYPE_CUSTOM).unwrap_or_default() {
            if !handles.contains(&custom) {
                handles.push(custom);
            }
        }
        self.devices = handles.into_iter().map(|handle| self.describe(handle)).collect();
        self.was_asked = true;
    }

    /// Fills in [`Platform::devices`] and [`Platform::identities`].
    pub fn ask_for_identities(&mut self) {
        self.ask_for_devices();
        let mut identities: Vec<_> =
            self.devices.iter().map(|it| self.identify(it.handle)).collect();
        domains::complete(&mut identities, |index| {
            self.bytes(self.devices[index].handle, CL_DEVICE_VENDOR_ID).map(u32::from_ne_bytes)
        });
        self.identities = identities;
    }

    /// The answer to a query of `N` bytes about one of this platform's devices.
    pub fn device_info<const N: usize>(
        &self,
        device: &Device,
        query: cl_device_info,
    ) -> Option<[u8; N]> {
        self.devices.contains(device).then(|| self.bytes(device.handle, query))?
    }

    fn describe(&self, handle: Handle) -> Device {
        let device_type =
            self.bytes(handle, CL_DEVICE_TYPE).map_or(0, cl_device_type::from_ne_bytes);
        Device { handle, device_type, name: self.device_text(handle, CL_DEVICE_NAME) }
    }

    /// Only queries that the device announces are asked: some drivers complain of others.
    fn identify(&self, device: Handle) -> DeviceIdentity {
        /// `opencl-sys` lacks it.
        const CL_DEVICE_PCI_DOMAIN_ID_NV: cl_device_info = 0x400A;
        const TOPOLOGY_IS_PCIE: u32 = 1;
        let extensions = self.device_text(device, CL_DEVICE_EXTENSIONS);
        let has = |extension| extensions.split(' ').any(|name| name == extension).then_some(());
        let number = |query| self.bytes(device, query).map(u32::from_ne_bytes);
        let address = |domain, [bus, device, function]: [u32; 3]| {
            Some(PciAddress {
                domain,
                bus: bus as u8,
                device: device as u8,
                function: function as u8,
            })
        };
        let by_khronos = || {
            has("cl_khr_pci_bus_info")?;
            let fields = self.bytes::<16>(device, CL_DEVICE_PCI_BUS_INFO_KHR)?;
            let [domain, bus, device, function] =
                std::array::from_fn(|index| u32::from_ne_bytes(fields.as_chunks().0[index]));
            address(Some(domain), [bus, device, function])
        };
        let by_nvidia = || {
            has("cl_nv_device_attribute_query")?;
            let (bus, slot) = (number(CL_DEVICE_PCI_BUS_ID_NV)?, number(CL_DEVICE_PCI_SLOT_ID_NV)?);
            address(number(CL_DEVICE_PCI_DOMAIN_ID_NV), [bus, slot >> 3, slot & 7])
        };
        let by_amd = || {
            has("cl_amd_device_attribute_query")?;
            let [a, b, c, d, .., bus, slot, function] =
                self.bytes::<24>(device, CL_DEVICE_TOPOLOGY_AMD)?;
            (u32::from_ne_bytes([a, b, c, d]) == TOPOLOGY_IS_PCIE).then_some(())?;
            address(None, [bus, slot, function].map(u32::from))
        };
        let uuid = has("cl_khr_device_uuid").and_then(|()| self.bytes(device, CL_DEVICE_UUID_KHR));
        DeviceIdentity {
            pci: by_khronos().or_else(by_nvidia).or_else(by_amd),
            uuid: uuid.filter(|bytes| *bytes != [0; 16]).map(Uuid),
        }
    }

    fn device_text(&self, device: Handle, query: cl_device_info) -> String {
        // SAFETY: the device is this platform's.
        unsafe { text(self.table().clGetDeviceInfo, device, query) }.unwrap_or_default()
    }

    fn bytes<const N: usize>(&self, device: Handle, query: cl_device_info) -> Option<[u8; N]> {
        // Drivers store numbers through the pointer, so it is aligned for any.
        #[repr(align(8))]
        struct Room<const N: usize>([u8; N]);
        let (mut room, info) = (Room([0; N]), self.table().clGetDeviceInfo);
        // SAFETY: the device is this platform's, and there is room for `N` bytes.
        let status =
            unsafe { info(device.as_ptr(), query, N, room.0.as_mut_ptr().cast(), ptr::null_mut()) };
        (status == CL_SUCCESS).then_some(room.0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_version_is_read_whatever_follows(major: u8, minor: u8, rest in "([ .-][ -~]{0,12})?") {
            prop_assert_eq!(version(&format!("OpenCL {major}.{minor}{rest}")), Some(Version(major, minor)));
        }

        #[test]
        fn other_text_is_no_version(text in "[^O]{0,16}") {
            prop_assert_eq!(version(&text), None);
        }
    }
}
