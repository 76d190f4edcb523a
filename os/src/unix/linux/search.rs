//! Where glibc's dynamic linker looks for a bare name, found out without loading anything.

use std::ffi::{CStr, c_char, c_uint, c_void};
use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::{ptr, slice};

use super::{ld_cache, module};
use crate::system::files::path_from_bytes;
use crate::system::hwcaps::{self, searched_in};
use crate::system::library_path::library_path;
use crate::types::own_address;

/// The paths that the dynamic linker would try for `name`, in its order: on the run paths and
/// `LD_LIBRARY_PATH`, in its cache, and in its default folders. The files need not exist, or suit
/// this architecture.
pub fn linker_search(name: &Path) -> impl Iterator<Item = PathBuf> {
    search_from(module::handle_at(own_address()), name, searched_in)
}

/// The same, with a system call less for each folder: of the builds for newer processors, it has
/// only those in the cache.
pub fn quick_linker_search(name: &Path) -> impl Iterator<Item = PathBuf> {
    search_from(module::handle_at(own_address()), name, |folder| vec![folder])
}

/// As [`linker_search`], for a library that the program itself needs.
pub fn program_search(name: &Path) -> impl Iterator<Item = PathBuf> {
    // The program is never closed, so its handle may outlive this.
    search_from(Some(libloading::os::unix::Library::this().into_raw()), name, searched_in)
}

fn search_from(
    module: Option<*mut c_void>,
    name: &Path,
    expand: fn(PathBuf) -> Vec<PathBuf>,
) -> impl Iterator<Item = PathBuf> {
    let mut chosen = module.and_then(folders).unwrap_or_default();
    // glibc gives both kinds of folder in one list, the default ones last.
    let users = library_path();
    let is_default = |folder: &&PathBuf| is_system_folder(folder) && !users.contains(folder);
    let defaults =
        chosen.split_off(chosen.len() - chosen.iter().rev().take_while(is_default).count());
    let inside = move |folder| expand(folder).into_iter().map(move |it| it.join(name));
    let cached = [name].into_iter().filter_map(in_linker_cache).flatten();
    chosen.into_iter().flat_map(inside).chain(cached).chain(defaults.into_iter().flat_map(inside))
}

/// Whether it is `/lib`, `/usr/lib64`, `/usr/lib/TRIPLET` or the like.
fn is_system_folder(folder: &Path) -> bool {
    let folder = folder.to_str().unwrap_or_default();
    let rest = folder.strip_prefix("/usr").unwrap_or(folder).strip_prefix("/lib");
    rest.is_some_and(|rest| rest.split('/').skip(1).take(1).all(|name| name.contains("-linux-")))
}

/// The paths that the dynamic linker's cache has for a bare name, of every architecture, the best first.
pub fn in_linker_cache(name: &Path) -> Option<Vec<PathBuf>> {
    let mut paths = read_cache(name)?;
    paths.retain(|path| hwcaps::rank(path).is_some());
    // A sort would add kilobytes to the loader, for a list that seldom has two entries.
    for index in 1..paths.len() {
        if hwcaps::rank(&paths[index]) < hwcaps::rank(&paths[0]) {
            paths.swap(0, index);
        }
    }
    Some(paths)
}

/// The cache is mapped, since a look-up touches little of it.
fn read_cache(name: &Path) -> Option<Vec<PathBuf>> {
    let file = File::open("/etc/ld.so.cache").ok()?;
    let (length, descriptor) =
        (usize::try_from(file.metadata().ok()?.len()).ok()?, file.as_raw_fd());
    // SAFETY: the bytes are borrowed only while they are mapped. They do not change meanwhile:
    // `ldconfig` replaces the file and never writes to it, which glibc relies on too.
    unsafe {
        let start =
            libc::mmap(ptr::null_mut(), length, libc::PROT_READ, libc::MAP_PRIVATE, descriptor, 0);
        let cache =
            (start != libc::MAP_FAILED).then(|| slice::from_raw_parts(start.cast(), length))?;
        let paths = ld_cache::paths_of(cache, name.as_os_str().as_encoded_bytes());
        let paths = paths.map(path_from_bytes).collect();
        libc::munmap(start, length);
        Some(paths)
    }
}

/// The folders that a `dlopen` from the mapped module with this handle searches.
fn folders(handle: *mut c_void) -> Option<Vec<PathBuf>> {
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

    let mut head = List { size: 0, count: 0, entries: [] };
    // SAFETY: the handle is a mapped module's. The first call fills in the head, and the second gets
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
