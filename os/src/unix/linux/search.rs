//! Where glibc's dynamic linker looks for a bare name, found out without loading anything.

use std::ffi::{CStr, c_char, c_uint};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::slice;

use memmap2::Mmap;

use super::{ld_cache, module};
use crate::system::files::path_from_bytes;
use crate::system::library_path::library_path;
use crate::types::own_address;

/// The paths that the dynamic linker would try for `name`, in its order: on the run paths and
/// `LD_LIBRARY_PATH`, in its cache, and in its default folders. The files need not exist, or suit
/// this architecture. The sub-folders for particular processors are left out.
pub fn linker_search(name: &Path) -> impl Iterator<Item = PathBuf> {
    let mut chosen = folders().unwrap_or_default();
    // glibc gives both kinds of folder in one list, the default ones last.
    let users = library_path();
    let is_default = |folder: &&PathBuf| is_system_folder(folder) && !users.contains(folder);
    let defaults =
        chosen.split_off(chosen.len() - chosen.iter().rev().take_while(is_default).count());
    let inside = move |folder: PathBuf| folder.join(name);
    let cached = [name].into_iter().flat_map(cached);
    chosen.into_iter().map(inside).chain(cached).chain(defaults.into_iter().map(inside))
}

/// Whether it is `/lib`, `/usr/lib64`, `/usr/lib/TRIPLET` or the like.
fn is_system_folder(folder: &Path) -> bool {
    let folder = folder.to_str().unwrap_or_default();
    let rest = folder.strip_prefix("/usr").unwrap_or(folder).strip_prefix("/lib");
    rest.is_some_and(|rest| rest.split('/').skip(1).take(1).all(|name| name.contains("-linux-")))
}

fn cached(name: &Path) -> Vec<PathBuf> {
    // SAFETY: `ldconfig` replaces the file and never writes to it; glibc maps it in the same way.
    let cache = File::open("/etc/ld.so.cache").and_then(|file| unsafe { Mmap::map(&file) });
    let name = name.as_os_str().as_encoded_bytes();
    cache.iter().flat_map(|cache| ld_cache::paths_of(cache, name)).map(path_from_bytes).collect()
}

/// The folders that a `dlopen` from this module searches.
fn folders() -> Option<Vec<PathBuf>> {
    /// `Dl_serinfo`, which the `libc` crate lacks.
    #[repr(C)]
    struct List {
        size: usize,
        count: c_uint,
        entries: [Entry; 0],
    }
    #[repr(C)]
    struct Entry {
        folder: *const c_char,
        _flags: c_uint,
    }

    let handle = module::handle_at(own_address())?;
    let mut head = List { size: 0, count: 0, entries: [] };
    // SAFETY: the handle is this module's. The first call fills in the head, and the second gets
    // that head at the start of as much aligned room as it asked for, where it puts `count`
    // entries and their C strings.
    unsafe {
        (libc::dlinfo(handle, libc::RTLD_DI_SERINFOSIZE, (&raw mut head).cast()) == 0)
            .then_some(())?;
        let mut room = vec![0_usize; head.size.max(size_of::<List>()).div_ceil(size_of::<usize>())];
        let (list, count) = (room.as_mut_ptr().cast::<List>(), head.count as usize);
        list.write(head);
        (libc::dlinfo(handle, libc::RTLD_DI_SERINFO, list.cast()) == 0).then_some(())?;
        let entries = slice::from_raw_parts((&raw const (*list).entries).cast::<Entry>(), count);
        let named = entries.iter().filter(|entry| !entry.folder.is_null());
        Some(named.map(|entry| path_from_bytes(CStr::from_ptr(entry.folder).to_bytes())).collect())
    }
}
