//! What is mapped where, from the ELF program headers in memory.

use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;
use std::path::PathBuf;
use std::{ptr, slice};

use libc::{PT_DYNAMIC, PT_LOAD, dl_phdr_info};

use crate::os::{Module, path_from_bytes};

const PF_X: u32 = 1;
const DT_NULL: usize = 0;
const DT_STRTAB: usize = 5;
const DT_SONAME: usize = 14;

impl Module {
    pub(crate) fn containing(address: usize) -> Option<Self> {
        let mut hunt = Hunt { address, passed: 0, found: None };
        // SAFETY: `visit` expects this very type.
        unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut hunt).cast()) };
        hunt.found
    }

    /// The path that it was loaded by, made absolute as of that moment: the program may have
    /// changed its directory since.
    pub(crate) fn absolute_path(&self) -> Option<PathBuf> {
        if self.path.is_absolute() {
            return Some(self.path.clone());
        }
        // The program itself has no name here, and glibc crashes if asked for its origin.
        let name = self.path.file_name()?;
        Some(origin(self.span.start)?.join(name))
    }
}

struct Hunt {
    address: usize,
    passed: usize,
    found: Option<Module>,
}

unsafe extern "C" fn visit(info: *mut dl_phdr_info, _size: usize, hunt: *mut c_void) -> c_int {
    // SAFETY: the C library describes a mapped module, and hands our `Hunt` back.
    let (info, hunt) = unsafe { (&*info, &mut *hunt.cast::<Hunt>()) };
    // SAFETY: that many headers lie there.
    let headers = unsafe { slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
    let bias = info.dlpi_addr as usize;
    let segments = |kind: u32, flags: u32| {
        let chosen = headers.iter().filter(move |h| h.p_type == kind && h.p_flags & flags == flags);
        chosen.map(move |header| {
            let start = bias.wrapping_add(header.p_vaddr as usize);
            start..start + header.p_memsz as usize
        })
    };
    if !segments(PT_LOAD, 0).any(|segment| segment.contains(&hunt.address)) {
        hunt.passed += 1;
        return 0;
    }
    let span =
        segments(PT_LOAD, 0).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0);
    // SAFETY: this is the module's dynamic section, and it stays mapped while we are called.
    let soname =
        segments(PT_DYNAMIC, 0).find_map(|dynamic| unsafe { soname(dynamic, bias, &span) });
    // SAFETY: a name that is there is a C string.
    let path = (!info.dlpi_name.is_null()).then(|| unsafe { CStr::from_ptr(info.dlpi_name) });
    hunt.found = Some(Module {
        path: path_from_bytes(path.unwrap_or_default().to_bytes()),
        span,
        code: segments(PT_LOAD, PF_X).collect(),
        is_program: hunt.passed == 0,
        // Python wheels carry a loader under a name like `libOpenCL-1a2b3c4d.so.1`.
        has_loader_name: soname.is_some_and(|name| {
            name.starts_with(b"libOpenCL.so") || name.starts_with(b"libOpenCL-")
        }),
    });
    1
}

/// # Safety
/// `dynamic` is the dynamic section of the module at `span`, which outlives the result.
unsafe fn soname<'a>(dynamic: Range<usize>, bias: usize, span: &Range<usize>) -> Option<&'a [u8]> {
    let start = ptr::with_exposed_provenance::<[usize; 2]>(dynamic.start);
    // SAFETY: the section is an array of tags and values, each a word.
    let entries = unsafe { slice::from_raw_parts(start, dynamic.len() / size_of::<[usize; 2]>()) };
    let value = |wanted| {
        let mut entries = entries.iter().take_while(|[tag, _]| *tag != DT_NULL);
        entries.find(|[tag, _]| *tag == wanted).map(|&[_, value]| value)
    };
    // glibc relocates this entry on most architectures; other C libraries never do.
    let strings = value(DT_STRTAB)?;
    let strings = if span.contains(&strings) { strings } else { strings.wrapping_add(bias) };
    // SAFETY: `DT_SONAME` is the offset of a C string in the string table.
    Some(
        unsafe { CStr::from_ptr(ptr::with_exposed_provenance(strings + value(DT_SONAME)?)) }
            .to_bytes(),
    )
}

/// `$ORIGIN` of the module at `address`.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn origin(address: usize) -> Option<PathBuf> {
    const RTLD_DL_LINKMAP: c_int = 2;
    let mut info = std::mem::MaybeUninit::uninit();
    let mut handle = ptr::null_mut();
    // The folder is the current one joined to a relative path, and each may be this long.
    let mut folder = vec![0_u8; 2 * libc::PATH_MAX as usize + 2];
    // SAFETY: each call gets room for its answer; in glibc a link map is a handle.
    let found = unsafe {
        libc::dladdr1(
            ptr::without_provenance(address),
            info.as_mut_ptr(),
            &mut handle,
            RTLD_DL_LINKMAP,
        ) != 0
            && libc::dlinfo(handle, libc::RTLD_DI_ORIGIN, folder.as_mut_ptr().cast()) == 0
    };
    Some(path_from_bytes(CStr::from_bytes_until_nul(&folder).ok().filter(|_| found)?.to_bytes()))
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn origin(_address: usize) -> Option<PathBuf> {
    None
}
