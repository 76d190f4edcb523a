//! What is mapped where, from the Mach-O headers in memory.

use std::ffi::{CStr, c_char, c_ulong, c_void};
use std::path::{self, PathBuf};
use std::{mem, ptr};

use crate::system::files::path_from_bytes;
use crate::types::{Module, own_address};

const MH_EXECUTE: u32 = 2;

unsafe extern "C" {
    fn getsegmentdata(header: *const c_void, name: *const c_char, size: &mut c_ulong) -> *mut u8;
}

impl Module {
    /// The module that holds this crate.
    pub fn own() -> Option<Self> {
        Self::containing(own_address())
    }

    /// Its span is its code alone: in the system's shared cache, a library's data lies far away.
    pub fn containing(address: usize) -> Option<Self> {
        // SAFETY: all zeros is a valid `Dl_info`.
        let mut info: libc::Dl_info = unsafe { mem::zeroed() };
        // SAFETY: the address is compared, and not read.
        if unsafe { libc::dladdr(ptr::without_provenance(address), &mut info) } == 0 {
            return None;
        }
        let mut size = 0;
        // SAFETY: the answer has a C string, and a Mach-O header, whose fourth word is its type.
        let (name, kind, start) = unsafe {
            let start = getsegmentdata(info.dli_fbase, c"__TEXT".as_ptr(), &mut size).addr();
            (CStr::from_ptr(info.dli_fname), info.dli_fbase.cast::<u32>().add(3).read(), start)
        };
        let (path, span) = (path_from_bytes(name.to_bytes()), start..start + size as usize);
        let own_name = path.file_name().unwrap_or_default().as_encoded_bytes().into();
        let (code, is_program) = (vec![span.clone()], kind == MH_EXECUTE);
        Some(Self { path, span, code, is_program, own_name })
    }

    /// The path that it was loaded by, made absolute.
    pub fn absolute_path(&self) -> Option<PathBuf> {
        path::absolute(&self.path).ok()
    }
}
