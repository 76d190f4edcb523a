//! Reading a registry key.
//!
//! The `windows-registry` crate will not do in someone else's process: its error type imports
//! oleaut32, and with it the window system.

use std::ffi::OsString;
use std::os::windows::ffi::OsStringExt;
use std::ptr;

use windows_sys::Win32::Foundation::{ERROR_MORE_DATA, ERROR_SUCCESS};
use windows_sys::Win32::System::Registry::{
    HKEY, HKEY_LOCAL_MACHINE, KEY_QUERY_VALUE, REG_DWORD, RRF_RT_REG_MULTI_SZ, RRF_RT_REG_SZ,
    RegCloseKey, RegEnumValueW, RegGetValueW, RegOpenKeyExW,
};

use clmux_os::{LONGEST_PATH, wide};

/// An open key. Dropping it closes it.
pub(super) struct Key(pub(super) HKEY);

impl Key {
    /// A key under `HKLM`. With a `view` of 0, a 32-bit program gets the 32-bit one.
    pub(super) fn of_machine(path: &str, view: u32) -> Option<Self> {
        let (path, access, mut key) = (wide(path), KEY_QUERY_VALUE | view, ptr::null_mut());
        // SAFETY: the path ends with a NUL.
        let result =
            unsafe { RegOpenKeyExW(HKEY_LOCAL_MACHINE, path.as_ptr(), 0, access, &mut key) };
        (result == ERROR_SUCCESS).then(|| Self(key))
    }

    /// A string, or the first of a list of strings, unless it is empty.
    pub(super) fn text(&self, name: &str) -> Option<OsString> {
        let (name, mut text) = (wide(name), vec![0_u16; LONGEST_PATH as usize]);
        let (kinds, mut size) = (RRF_RT_REG_SZ | RRF_RT_REG_MULTI_SZ, 2 * LONGEST_PATH);
        // SAFETY: the name ends with a NUL, and there is room for `size` bytes.
        let result = unsafe {
            let room = text.as_mut_ptr().cast();
            RegGetValueW(self.0, ptr::null(), name.as_ptr(), kinds, &mut 0, room, &mut size)
        };
        first_string(&text).filter(|_| result == ERROR_SUCCESS)
    }

    /// The names of the values, each with its data if that is a DWORD.
    pub(super) fn numbers(&self) -> Vec<(OsString, Option<u32>)> {
        let mut name = vec![0; LONGEST_PATH as usize];
        let values = (0..).map_while(|index| {
            let (mut length, mut kind, mut data, mut size) = (LONGEST_PATH, 0, 0_u32, 4);
            let mut read = |data: *mut u8, size: *mut u32| {
                let (name, reserved) = (name.as_mut_ptr(), ptr::null());
                length = LONGEST_PATH;
                // SAFETY: the name has room for `length` units, and any data for `size` bytes.
                unsafe {
                    RegEnumValueW(self.0, index, name, &mut length, reserved, &mut kind, data, size)
                }
            };
            let result = match read((&raw mut data).cast(), &mut size) {
                ERROR_MORE_DATA => read(ptr::null_mut(), ptr::null_mut()),
                result => result,
            };
            let number = (kind == REG_DWORD && size == 4).then_some(data);
            (result == ERROR_SUCCESS)
                .then(|| (OsString::from_wide(&name[..length as usize]), number))
        });
        values.filter(|(name, _)| !name.is_empty()).collect()
    }
}

/// What comes before the first NUL, unless that is nothing.
pub(super) fn first_string(units: &[u16]) -> Option<OsString> {
    units.split(|&unit| unit == 0).next().filter(|first| !first.is_empty()).map(OsString::from_wide)
}

impl Drop for Key {
    fn drop(&mut self) {
        // SAFETY: the key is open, and is closed once.
        unsafe { RegCloseKey(self.0) };
    }
}
