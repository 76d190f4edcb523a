//! Reading a value in the keys of the graphics devices, through the configuration manager.

use std::ptr;

use windows_sys::Win32::Devices::DeviceAndDriverInstallation::{
    CM_GETIDLIST_FILTER_CLASS, CM_GETIDLIST_FILTER_PRESENT, CM_Get_DevNode_Status,
    CM_Get_Device_ID_List_SizeW, CM_Get_Device_ID_ListW, CM_Get_Parent, CM_LOCATE_DEVNODE_NORMAL,
    CM_Locate_DevNodeW, CM_Open_DevNode_Key, CM_PROB_NEED_RESTART, CM_REGISTRY_SOFTWARE,
    CR_BUFFER_SMALL, CR_SUCCESS, DN_HAS_PROBLEM, DN_NEED_RESTART, RegDisposition_OpenExisting,
};
use windows_sys::Win32::System::Registry::KEY_QUERY_VALUE;

use clmux_os::wide;

use super::key::Key;
use crate::rejection::Rejection;
use crate::system::listed::{RegistryEntry, RegistryList};

const DISPLAY_ADAPTERS: &str = "{4d36e968-e325-11ce-bfc1-08002be10318}";
const SOFTWARE_COMPONENTS: &str = "{5c4c3332-344d-483c-8739-259e934c9cc8}";

/// The libraries under this name in the keys of the devices.
pub(super) fn list(value: &str) -> RegistryList {
    let ids = [DISPLAY_ADAPTERS, SOFTWARE_COMPONENTS].into_iter().flat_map(present_devices);
    let entries = ids.filter_map(|id| entry(&id, value)).collect();
    RegistryList { place: "the keys of display adapters and software components".into(), entries }
}

fn entry(id: &str, value: &str) -> Option<RegistryEntry> {
    let device = Device::locate(id)?;
    let library = device.driver_key()?.text(value)?;
    // Until the restart, the new library would meet the old kernel driver. That of a software
    // component belongs to the adapter above it.
    let is_stale = device.awaits_restart() || device.parent().is_some_and(Device::awaits_restart);
    Some(RegistryEntry {
        place: format!("{value} of {id}"),
        library: library.into(),
        refusal: is_stale.then_some(Rejection::AwaitsRestart),
    })
}

/// The instance IDs of the devices of a setup class.
fn present_devices(class: &str) -> Vec<String> {
    let (class, filter) = (wide(class), CM_GETIDLIST_FILTER_CLASS | CM_GETIDLIST_FILTER_PRESENT);
    loop {
        let mut length = 0;
        // SAFETY: the class ends with a NUL.
        let sized = unsafe { CM_Get_Device_ID_List_SizeW(&mut length, class.as_ptr(), filter) };
        if sized != CR_SUCCESS || length == 0 {
            return Vec::new();
        }
        let mut list = vec![0; length as usize];
        // SAFETY: as above, and there is room for `length`.
        match unsafe { CM_Get_Device_ID_ListW(class.as_ptr(), list.as_mut_ptr(), length, filter) } {
            CR_SUCCESS => {
                let ids = list.split(|&unit| unit == 0).take_while(|id| !id.is_empty());
                return ids.map(String::from_utf16_lossy).collect();
            }
            // A device arrived between the two calls.
            CR_BUFFER_SMALL => {}
            _ => return Vec::new(),
        }
    }
}

#[derive(Clone, Copy)]
struct Device(u32);

impl Device {
    fn locate(id: &str) -> Option<Self> {
        let mut node = 0;
        // SAFETY: the ID ends with a NUL.
        let result =
            unsafe { CM_Locate_DevNodeW(&mut node, wide(id).as_ptr(), CM_LOCATE_DEVNODE_NORMAL) };
        (result == CR_SUCCESS).then_some(Self(node))
    }

    fn parent(self) -> Option<Self> {
        let mut node = 0;
        // SAFETY: there is room for the answer.
        (unsafe { CM_Get_Parent(&mut node, self.0, 0) } == CR_SUCCESS).then_some(Self(node))
    }

    fn awaits_restart(self) -> bool {
        let (mut status, mut problem) = (0, 0);
        // SAFETY: there is room for the answers, which stay 0 if there are none.
        unsafe { CM_Get_DevNode_Status(&mut status, &mut problem, self.0, 0) };
        status & DN_NEED_RESTART != 0
            || status & DN_HAS_PROBLEM != 0 && problem == CM_PROB_NEED_RESTART
    }

    /// The key that an INF file calls `HKR`.
    fn driver_key(self) -> Option<Key> {
        let (mut key, existing) = (ptr::null_mut(), RegDisposition_OpenExisting);
        // SAFETY: there is room for the handle.
        let result = unsafe {
            CM_Open_DevNode_Key(
                self.0,
                KEY_QUERY_VALUE,
                0,
                existing,
                &mut key,
                CM_REGISTRY_SOFTWARE,
            )
        };
        (result == CR_SUCCESS).then(|| Key(key))
    }
}
