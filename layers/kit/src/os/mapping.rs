//! Files as memory.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::slice;
use std::sync::atomic::AtomicU64;

use clmux_dispatch::sync::GrowingList;
use memmap2::{Mmap, MmapOptions, MmapRaw};

use super::system::{make_private, mark_as_mapped, open_if_unmapped, without_signals};

/// Never unmapped.
static SHARED: GrowingList<MmapRaw> = GrowingList::empty();

/// Adds `count` words to a file that holds `start`, and maps them. No descriptor stays open, so
/// the program can neither see nor close one.
pub(crate) fn share_words(
    path: &Path,
    start: usize,
    count: usize,
) -> io::Result<&'static [AtomicU64]> {
    let mut file = File::options().read(true).write(true).create_new(start == 0).open(path)?;
    mark_as_mapped(&file);
    // Written and not just sized, or a full disk would be a `SIGBUS` later.
    file.seek(SeekFrom::Start(start as u64 * 8))?;
    without_signals(|| file.write_all(&vec![0; count * 8]))?;
    let memory =
        SHARED.push(MmapOptions::new().offset(start as u64 * 8).len(count * 8).map_raw(&file)?);
    // SAFETY: the mapping has this size, begins on a page, and stays for the life of the process.
    Ok(unsafe { slice::from_raw_parts(memory.as_ptr().cast(), count) })
}

/// For a forked child, which must neither write to its parent's files nor keep them mapped.
pub(crate) fn detach_shared_memory() {
    // SAFETY: these hold only atomics, for which zeros are values.
    SHARED.iter().for_each(|memory| unsafe { make_private(memory.as_mut_ptr(), memory.len()) });
}

/// The contents of a file of [`share_words`], once no process has it mapped.
pub(crate) fn read_if_unmapped(path: &Path) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    open_if_unmapped(path)?.read_to_end(&mut bytes).ok().map(|_| bytes)
}

/// The bytes of a program or a library.
pub(crate) fn map_file(path: &Path) -> io::Result<Mmap> {
    // SAFETY: such a file is replaced and not changed in place, as the dynamic linker assumes too.
    unsafe { Mmap::map(&File::open(path)?) }
}
