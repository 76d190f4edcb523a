//! Reading memory that may not be there.

use std::ptr;

/// A quick answer for the small arrays that programs keep on their stacks. It may be a wrong no.
pub(crate) fn is_surely_readable(start: usize, length: usize) -> bool {
    super::stack::is_in_callers_frames(start, length)
}

/// Copies in such a way that a bad `source` is an error and not a crash.
pub(crate) fn copy_if_readable(source: usize, target: &mut [u8]) -> bool {
    #[cfg(any(target_os = "linux", target_os = "android"))]
    if let Some(is_copied) = copy_by_kernel(source, target) {
        return is_copied;
    }
    let is_readable = clmux_os::readable_length(source, target.len()) == target.len();
    if is_readable {
        // SAFETY: the system has just said that these pages can be read.
        unsafe {
            ptr::copy(ptr::with_exposed_provenance(source), target.as_mut_ptr(), target.len())
        };
    }
    is_readable
}

/// Memory checkers do not see this copy, and so do not blame the program for what lies past the
/// end of its text. It gives `None` where a sandbox or an emulator refuses the system call.
#[cfg(any(target_os = "linux", target_os = "android"))]
fn copy_by_kernel(source: usize, target: &mut [u8]) -> Option<bool> {
    let local = libc::iovec { iov_base: target.as_mut_ptr().cast(), iov_len: target.len() };
    let remote = libc::iovec { iov_base: ptr::with_exposed_provenance_mut(source), ..local };
    // SAFETY: it writes only to `target`.
    let copied = unsafe { libc::process_vm_readv(libc::getpid(), &local, 1, &remote, 1, 0) };
    let is_answer =
        copied >= 0 || std::io::Error::last_os_error().raw_os_error() == Some(libc::EFAULT);
    is_answer.then_some(copied.cast_unsigned() == target.len())
}
