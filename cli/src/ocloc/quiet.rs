//! Keeping what a C library prints out of the command's output.

use std::io;

/// Runs `work` with the standard output discarded. ocloc 22.43 prints its command line there when
/// a build fails, which names a file that the user never wrote.
#[cfg(unix)]
pub(super) fn without_stdout<T>(work: impl FnOnce() -> T) -> io::Result<T> {
    use std::fs::File;
    use std::io::Write;
    use std::os::fd::AsFd;

    // While this is locked, no other thread's output is lost.
    let mut stdout = io::stdout().lock();
    stdout.flush()?;
    let original = stdout.as_fd().try_clone_to_owned()?;
    point_stdout_at(File::create("/dev/null")?.as_fd())?;
    let result = work();
    point_stdout_at(original.as_fd())?;
    Ok(result)
}

#[cfg(unix)]
fn point_stdout_at(file: std::os::fd::BorrowedFd) -> io::Result<()> {
    // SAFETY: NULL means all of C's streams.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    Ok(rustix::stdio::dup2_stdout(file)?)
}

/// A DLL may have a C runtime of its own, whose streams are out of reach.
#[cfg(not(unix))]
pub(super) fn without_stdout<T>(work: impl FnOnce() -> T) -> io::Result<T> {
    Ok(work())
}
