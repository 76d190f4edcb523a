//! How long the calling thread has run on a processor.

/// The processor time that this thread has used, in nanoseconds, or 0 if the system will not say.
/// It costs a system call. Windows counts it in ticks of about 16 ms.
#[cfg(unix)]
pub fn thread_time() -> u64 {
    // SAFETY: zeros are a `timespec`, and the call only fills it.
    let time = unsafe {
        let mut time = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &raw mut time);
        time
    };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// The processor time that this thread has used, in nanoseconds, or 0 if the system will not say.
/// It costs a system call. Windows counts it in ticks of about 16 ms.
#[cfg(windows)]
pub fn thread_time() -> u64 {
    use windows_sys::Win32::Foundation::FILETIME;
    use windows_sys::Win32::System::Threading::{GetCurrentThread, GetThreadTimes};

    let [mut created, mut ended, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: the handle needs no closing, and the call only fills the four times.
    unsafe { GetThreadTimes(GetCurrentThread(), &mut created, &mut ended, &mut kernel, &mut user) };
    let ticks =
        |time: FILETIME| u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime);
    (ticks(kernel) + ticks(user)) * 100
}
