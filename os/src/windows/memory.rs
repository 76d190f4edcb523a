//! Asking whether memory can be read, without touching it.

use std::ptr;

use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEMORY_BASIC_INFORMATION, PAGE_EXECUTE, PAGE_GUARD, PAGE_NOACCESS, VirtualQuery,
};

pub(crate) fn is_page_readable(page: usize) -> bool {
    let mut region = MEMORY_BASIC_INFORMATION::default();
    // SAFETY: the address is not read, and there is that much room for the answer.
    unsafe { VirtualQuery(ptr::without_provenance(page), &mut region, size_of_val(&region)) };
    region.State == MEM_COMMIT && region.Protect & (PAGE_NOACCESS | PAGE_GUARD | PAGE_EXECUTE) == 0
}
