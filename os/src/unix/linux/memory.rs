//! Asking whether memory can be read, without a signal handler.

use std::io;

use crate::system::process::SavedErrno;

/// A futex wait reads one word in the kernel, has no other effect, and is allowed in every sandbox.
pub(crate) fn is_page_readable(page: usize) -> bool {
    const UNLIKELY_VALUE: libc::c_long = 0x5EED_F00D;
    let _errno = SavedErrno::now();
    let operation = libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG;
    // SAFETY: all zeros is a valid `timespec`, whatever its padding.
    let no_time: libc::timespec = unsafe { std::mem::zeroed() };
    // SAFETY: the kernel checks the address, and returns at once.
    let result =
        unsafe { libc::syscall(libc::SYS_futex, page, operation, UNLIKELY_VALUE, &no_time) };
    result == 0 || io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT)
}
