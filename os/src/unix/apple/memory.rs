//! Asking whether memory can be read, and making a file of it.

use std::ffi::{c_int, c_uint};
use std::path::PathBuf;
use std::{env, fs, io};

use crate::temporary;

unsafe extern "C" {
    safe static mach_task_self_: c_uint;
    fn mach_vm_read_overwrite(task: c_uint, from: u64, size: u64, to: u64, read: &mut u64)
    -> c_int;
}

pub(crate) fn is_page_readable(page: usize) -> bool {
    let mut byte = 0_u8;
    let room = (&raw mut byte).expose_provenance() as u64;
    // SAFETY: the kernel checks the address, and there is room for one byte.
    unsafe { mach_vm_read_overwrite(mach_task_self_, page as u64, 1, room, &mut 0) == 0 }
}

/// A file in the user's own temporary folder. Dropping it removes it.
pub struct MemoryFile(PathBuf);

impl MemoryFile {
    pub fn new(bytes: &[u8]) -> io::Result<Self> {
        temporary::write_in(&env::temp_dir(), bytes).map(Self)
    }

    pub fn path(&self) -> PathBuf {
        self.0.clone()
    }
}

impl Drop for MemoryFile {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.0);
    }
}
