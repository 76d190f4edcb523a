//! Locks by which processes share an output file.

use std::fs::File;

/// A lock on one byte, which hinders no read or write.
///
/// It belongs to the process, so a forked child does not share it, as it would `File::lock`. On a
/// file system without locks every request seems to succeed, which still serves a single process.
#[derive(Clone, Copy)]
pub struct ByteLock(i32);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Request {
    Exclusive,
    TryExclusive,
    Shared,
    Unlock,
}

impl ByteLock {
    /// Held while a process changes the file.
    pub const EDITING: Self = Self(1);
    /// Shared by the commands whose programs are writing to the file.
    pub const IN_USE: Self = Self(2);

    /// Waits until this process alone has it.
    pub fn lock(self, file: &File) {
        self.request(file, Request::Exclusive);
    }

    /// Takes it for this process alone, unless another has it.
    pub fn try_lock(self, file: &File) -> bool {
        self.request(file, Request::TryExclusive)
    }

    /// Waits until no process has it alone, and shares it. The file must be open for reading.
    pub fn lock_shared(self, file: &File) {
        self.request(file, Request::Shared);
    }

    pub fn unlock(self, file: &File) {
        self.request(file, Request::Unlock);
    }

    /// False only if another process has the lock.
    #[cfg(unix)]
    fn request(self, file: &File, request: Request) -> bool {
        use std::os::fd::AsRawFd;

        let kind = match request {
            Request::Exclusive | Request::TryExclusive => libc::F_WRLCK,
            Request::Shared => libc::F_RDLCK,
            Request::Unlock => libc::F_UNLCK,
        };
        let command = if request == Request::TryExclusive { libc::F_SETLK } else { libc::F_SETLKW };
        // SAFETY: zeros are a `flock`.
        let mut lock: libc::flock = unsafe { std::mem::zeroed() };
        (lock.l_type, lock.l_start, lock.l_len) = (kind as _, (i32::MAX - self.0) as _, 1);
        // SAFETY: the call only reads `lock`.
        while unsafe { libc::fcntl(file.as_raw_fd(), command, &raw const lock) } != 0 {
            match std::io::Error::last_os_error().raw_os_error() {
                Some(libc::EINTR) => {}
                error => return !matches!(error, Some(libc::EAGAIN | libc::EACCES)),
            }
        }
        true
    }

    /// False only if another process has the lock.
    #[cfg(windows)]
    fn request(self, file: &File, request: Request) -> bool {
        use std::os::windows::io::AsRawHandle;

        use windows_sys::Win32::Foundation::{ERROR_LOCK_VIOLATION, GetLastError};
        use windows_sys::Win32::Storage::FileSystem::{
            LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY, LockFileEx, UnlockFileEx,
        };
        use windows_sys::Win32::System::IO::OVERLAPPED;

        let (handle, mut place) = (file.as_raw_handle(), OVERLAPPED::default());
        place.Anonymous.Anonymous.OffsetHigh = (i32::MAX - self.0).cast_unsigned();
        let flags = match request {
            Request::Exclusive => LOCKFILE_EXCLUSIVE_LOCK,
            Request::TryExclusive => LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY,
            Request::Shared | Request::Unlock => 0,
        };
        // SAFETY: the file is not open for overlapped use, so neither call outlives `place`.
        unsafe {
            let done = match request {
                Request::Unlock => UnlockFileEx(handle, 0, 1, 0, &raw mut place),
                _ => LockFileEx(handle, flags, 0, 1, 0, &raw mut place),
            };
            done != 0 || GetLastError() != ERROR_LOCK_VIOLATION
        }
    }
}
