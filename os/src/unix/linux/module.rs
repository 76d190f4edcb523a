//! What is mapped where, from the ELF program headers in memory.

use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{ptr, slice};

use libc::{PT_DYNAMIC, PT_LOAD, dl_phdr_info};

use crate::system::files::path_from_bytes;
use crate::types::{Module, own_address};

const PF_X: u32 = 1;
const DT_NULL: usize = 0;
const DT_STRTAB: usize = 5;
const DT_SONAME: usize = 14;

impl Module {
    /// The module that holds this crate.
    pub fn own() -> Option<Self> {
        Self::containing(own_address())
    }

    pub fn containing(address: usize) -> Option<Self> {
        find(&mut |mapped| mapped.segments(PT_LOAD, 0).any(|segment| segment.contains(&address)))
    }

    /// The module that the dynamic linker would take for the bare `name` without any search.
    pub fn called(name: &Path) -> Option<Self> {
        find(&mut |mapped| mapped.soname() == Some(name.as_os_str().as_encoded_bytes()))
    }

    /// Every module of this process, the program first.
    pub fn all() -> Vec<Self> {
        let mut all = Vec::new();
        find(&mut |mapped| {
            all.push(mapped.to_module(all.is_empty()));
            false
        });
        all
    }

    /// The path that it was loaded by, made absolute as of that moment: the program may have
    /// changed its directory since.
    pub fn absolute_path(&self) -> Option<PathBuf> {
        if self.path.is_absolute() {
            return Some(self.path.clone());
        }
        // The program itself has no name here, and glibc crashes if asked for its origin.
        let name = self.path.file_name()?;
        Some(origin(self.span.start)?.join(name))
    }
}

/// A module as the C library describes it, which stays mapped for as long as this is borrowed.
struct Mapped<'a>(&'a dl_phdr_info);

impl Mapped<'_> {
    fn segments(&self, kind: u32, flags: u32) -> impl Iterator<Item = Range<usize>> {
        // SAFETY: that many headers lie there.
        let headers = unsafe { slice::from_raw_parts(self.0.dlpi_phdr, self.0.dlpi_phnum.into()) };
        let chosen = headers.iter().filter(move |h| h.p_type == kind && h.p_flags & flags == flags);
        chosen.map(|header| {
            let start = (self.0.dlpi_addr as usize).wrapping_add(header.p_vaddr as usize);
            start..start + header.p_memsz as usize
        })
    }

    fn span(&self) -> Range<usize> {
        let segments = self.segments(PT_LOAD, 0);
        segments.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0)
    }

    fn soname(&self) -> Option<&[u8]> {
        let dynamic = self.segments(PT_DYNAMIC, 0).next()?;
        // SAFETY: this is the module's dynamic section, and it stays mapped while it is borrowed.
        unsafe { soname(dynamic, self.0.dlpi_addr as usize, &self.span()) }
    }

    fn to_module(&self, is_program: bool) -> Module {
        let name = self.0.dlpi_name;
        // SAFETY: a name that is there is a C string.
        let path = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) });
        Module {
            path: path_from_bytes(path.unwrap_or_default().to_bytes()),
            span: self.span(),
            code: self.segments(PT_LOAD, PF_X).collect(),
            is_program,
            own_name: self.soname().unwrap_or_default().into(),
        }
    }
}

fn find(is_wanted: &mut dyn FnMut(&Mapped<'_>) -> bool) -> Option<Module> {
    struct Query<'a> {
        is_wanted: &'a mut dyn FnMut(&Mapped<'_>) -> bool,
        /// The first module is the program.
        is_first: bool,
        found: Option<Module>,
    }
    unsafe extern "C" fn visit(info: *mut dl_phdr_info, _size: usize, query: *mut c_void) -> c_int {
        // SAFETY: the C library describes a mapped module, and hands our `Query` back.
        let (mapped, query) = unsafe { (Mapped(&*info), &mut *query.cast::<Query<'_>>()) };
        query.found = (query.is_wanted)(&mapped).then(|| mapped.to_module(query.is_first));
        query.is_first = false;
        query.found.is_some().into()
    }
    let mut query = Query { is_wanted, is_first: true, found: None };
    // SAFETY: `visit` expects this very type.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut query).cast()) };
    query.found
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
#[cfg(target_env = "gnu")]
fn origin(address: usize) -> Option<PathBuf> {
    // The folder is the current one joined to a relative path, and each may be this long.
    let mut folder = vec![0_u8; 2 * libc::PATH_MAX as usize + 2];
    let handle = handle_at(address)?;
    // SAFETY: the handle is a mapped module's, and there is room for the answer.
    let found =
        unsafe { libc::dlinfo(handle, libc::RTLD_DI_ORIGIN, folder.as_mut_ptr().cast()) == 0 };
    Some(path_from_bytes(CStr::from_bytes_until_nul(&folder).ok().filter(|_| found)?.to_bytes()))
}

/// The dynamic linker's handle for the module at `address`.
#[cfg(target_env = "gnu")]
pub(super) fn handle_at(address: usize) -> Option<*mut c_void> {
    const RTLD_DL_LINKMAP: c_int = 2;
    let (mut info, mut handle) = (std::mem::MaybeUninit::uninit(), ptr::null_mut());
    let address = ptr::without_provenance(address);
    // SAFETY: there is room for both answers. In glibc a link map is a handle.
    let found = unsafe { libc::dladdr1(address, info.as_mut_ptr(), &mut handle, RTLD_DL_LINKMAP) };
    (found != 0).then_some(handle)
}

#[cfg(not(target_env = "gnu"))]
fn origin(_address: usize) -> Option<PathBuf> {
    None
}
