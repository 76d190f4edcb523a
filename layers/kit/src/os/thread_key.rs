//! A number for each running thread.

/// No other running thread has it, but a new thread may get an ended one's.
///
/// In a shared library a thread-local costs a call, and the saving of every argument around that.
/// So where the thread pointer is at hand, it serves.
#[inline(always)]
pub(crate) fn thread_key() -> usize {
    cfg_select! {
        all(target_os = "linux", target_arch = "x86_64") => {
            let pointer;
            // SAFETY: the ABI puts the thread pointer in the first word of the `fs` segment.
            unsafe { std::arch::asm!("mov {}, fs:0", out(reg) pointer, options(nostack, readonly, preserves_flags)) };
            pointer
        }
        _ => {
            thread_local!(static PLACE: u8 = const { 0 });
            // On Windows, reading a thread-local may clear the last error.
            let _errno = cfg!(windows).then(clmux_os::SavedErrno::now);
            PLACE.with(|place| std::ptr::from_ref(place).addr())
        }
    }
}
