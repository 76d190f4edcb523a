//! What is mapped where, from the PE headers in memory.

use std::ffi::OsString;
use std::os::windows::ffi::OsStringExt;
use std::path::PathBuf;
use std::{ptr, slice};

use object::read::pe::{ImageNtHeaders, ImageOptionalHeader, PeFile};
use object::{LittleEndian as LE, pe};
use windows_sys::Win32::Foundation::HMODULE;
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
    GetModuleFileNameW, GetModuleHandleExW,
};

use super::win32::{LONGEST_PATH, PAGE};
use crate::types::{Module, own_address};

#[cfg(target_pointer_width = "64")]
type NtHeaders = pe::ImageNtHeaders64;
#[cfg(target_pointer_width = "32")]
type NtHeaders = pe::ImageNtHeaders32;

impl Module {
    /// The module that holds this crate.
    pub fn own() -> Option<Self> {
        Self::containing(own_address())
    }

    pub fn containing(address: usize) -> Option<Self> {
        let handle = handle_at(address)?;
        // SAFETY: a module's handle is the address of its first page, which nobody writes to.
        let start = unsafe { slice::from_raw_parts(handle.cast::<u8>(), PAGE) };
        let mut offset = pe::ImageDosHeader::parse(start).ok()?.nt_headers_offset().into();
        let (headers, _) = NtHeaders::parse(start, &mut offset).ok()?;
        let range = |offset: u32, length: u32| {
            let start = handle.addr() + offset as usize;
            start..start + length as usize
        };
        let sections = headers.sections(start, offset).ok()?;
        let code = sections
            .iter()
            .filter(|section| section.characteristics.get(LE).contains(pe::IMAGE_SCN_MEM_EXECUTE))
            .map(|section| range(section.virtual_address.get(LE), section.virtual_size.get(LE)));
        let path = file_of(handle)?;
        Some(Self {
            span: range(0, headers.optional_header().size_of_image()),
            code: code.collect(),
            is_program: !headers.file_header().characteristics.get(LE).contains(pe::IMAGE_FILE_DLL),
            own_name: path.file_name().unwrap_or_default().as_encoded_bytes().into(),
            path,
        })
    }

    /// The path that it was loaded by.
    pub fn absolute_path(&self) -> Option<PathBuf> {
        Some(self.path.clone())
    }
}

pub(super) fn file_of(module: HMODULE) -> Option<PathBuf> {
    let mut path = vec![0; LONGEST_PATH as usize];
    // SAFETY: there is that much room.
    let length = unsafe { GetModuleFileNameW(module, path.as_mut_ptr(), LONGEST_PATH) };
    let path = PathBuf::from(OsString::from_wide(&path[..length as usize]));
    (length > 0).then(|| dunce::simplified(&path).into())
}

/// The module at `address`, with no reference added to it.
pub(super) fn handle_at(address: usize) -> Option<HMODULE> {
    let flags =
        GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
    let mut handle = ptr::null_mut();
    // SAFETY: the address is compared, and not read.
    unsafe { GetModuleHandleExW(flags, ptr::without_provenance(address), &mut handle) };
    (!handle.is_null()).then_some(handle)
}

/// The names of the DLLs that this file imports.
pub(super) fn imports(file: &[u8]) -> Option<Vec<String>> {
    let table = PeFile::<NtHeaders>::parse(file).ok()?.import_table().ok()??;
    let descriptors = table.descriptors().ok()?.map_while(Result::ok);
    let names = descriptors.filter_map(|descriptor| table.name(descriptor.name.get(LE)).ok());
    Some(names.map(|name| String::from_utf8_lossy(name).into_owned()).collect())
}
