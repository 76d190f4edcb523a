//! OpenCLOn12, the driver in Microsoft's compatibility pack. The pack is an app package, which can
//! write no value into the machine's registry.

use std::path::PathBuf;
use std::ptr;

use clmux_os::{LONGEST_PATH, SystemLibrary, wide};
use windows_sys::Win32::Foundation::{ERROR_INSUFFICIENT_BUFFER, ERROR_SUCCESS, WIN32_ERROR};

use super::key::first_string;
use crate::system::listed::{RegistryEntry, RegistryList};

const FAMILY: &str = "Microsoft.D3DMappingLayers_8wekyb3d8bbwe";

/// Within the package, which has a folder for each architecture.
const DRIVER: &str = cfg_select! {
    target_arch = "aarch64" => { r"arm64\OpenCLOn12.dll" }
    target_arch = "arm" => { r"arm\OpenCLOn12.dll" }
    target_arch = "x86" => { r"x86\OpenCLOn12.dll" }
    _ => { r"x64\OpenCLOn12.dll" }
};

type ByFamily = unsafe extern "system" fn(
    *const u16,
    *mut u32,
    *mut *mut u16,
    *mut u32,
    *mut u16,
) -> WIN32_ERROR;
type PathByFullName = unsafe extern "system" fn(*const u16, *mut u32, *mut u16) -> WIN32_ERROR;

pub(super) fn list() -> RegistryList {
    let place = format!("the package {FAMILY}");
    let mut drivers = package_folders().into_iter().flatten().map(|folder| folder.join(DRIVER));
    // A family may also have packages of resources, or for other architectures.
    let entry = drivers.find(|driver| driver.is_file()).map(|library| RegistryEntry {
        place: place.clone(),
        library,
        refusal: None,
    });
    RegistryList { place, entries: entry.into_iter().collect() }
}

/// The folders of the family's packages that are installed for this user.
fn package_folders() -> Option<Vec<PathBuf>> {
    let kernel32 = SystemLibrary::open("kernel32.dll")?;
    // SAFETY: the types are those of appmodel.h, and the DLL is open until this function returns.
    let (by_family, path_of): (ByFamily, PathByFullName) = unsafe {
        let by_family = kernel32.function(c"GetPackagesByPackageFamily")?;
        (by_family, kernel32.function(c"GetPackagePathByFullName")?)
    };

    let (family, mut names, mut text) = (wide(FAMILY), Vec::new(), Vec::new());
    let (mut count, mut length) = (0, 0);
    // SAFETY: the family ends with a NUL, and the buffers have room for `count` and `length`.
    let mut ask = |names, text| unsafe {
        (by_family(family.as_ptr(), &mut count, names, &mut length, text), count, length)
    };
    let (ERROR_INSUFFICIENT_BUFFER, count, length) = ask(ptr::null_mut(), ptr::null_mut()) else {
        return None;
    };
    names.resize(count as usize, ptr::null_mut());
    text.resize(length as usize, 0);
    let (ERROR_SUCCESS, count, _) = ask(names.as_mut_ptr(), text.as_mut_ptr()) else { return None };

    let folders = names.iter().take(count as usize).filter_map(|&name| {
        let (mut path, mut room) = (vec![0; LONGEST_PATH as usize], LONGEST_PATH);
        // SAFETY: the name is a string within `text`, and there is that much room.
        let result = unsafe { path_of(name, &mut room, path.as_mut_ptr()) };
        first_string(&path).filter(|_| result == ERROR_SUCCESS).map(PathBuf::from)
    });
    Some(folders.collect())
}
