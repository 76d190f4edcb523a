//! Linux, and systems like it.

use std::ffi::c_int;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::mem::zeroed;
use std::os::fd::{AsFd, AsRawFd, FromRawFd};
use std::ptr::null_mut;

#[cfg(target_os = "android")]
use libc::__errno as errno_location;
#[cfg(target_os = "linux")]
use libc::__errno_location as errno_location;
#[cfg(target_vendor = "apple")]
use libc::__error as errno_location;

// The unwinder, linked in, so that the layer needs only the C library.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle")]
unsafe extern "C" {}

/// Nanoseconds on a clock that all processes share, which `Instant` would not reveal.
#[inline]
pub(crate) fn now() -> u64 {
    // SAFETY: zeros are a `timespec`, and the call only fills it.
    let time = unsafe {
        let mut time = zeroed();
        libc::clock_gettime(libc::CLOCK_MONOTONIC, &raw mut time);
        time
    };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// Whether the process has privileges that the user who started it lacks.
pub(crate) fn is_privileged() -> bool {
    // SAFETY: neither takes a pointer.
    unsafe {
        cfg_select! {
            target_vendor = "apple" => libc::issetugid() != 0,
            _ => libc::getauxval(libc::AT_SECURE) != 0,
        }
    }
}

/// Puts `errno` back when dropped.
pub(crate) struct SavedError(*mut c_int, c_int);

impl SavedError {
    pub(crate) fn now() -> Self {
        // SAFETY: the C library gives this thread's own, valid, location.
        unsafe {
            let place = errno_location();
            Self(place, place.read())
        }
    }
}

impl Drop for SavedError {
    fn drop(&mut self) {
        // SAFETY: the pointer keeps this value on the thread that the location belongs to.
        unsafe { self.0.write(self.1) };
    }
}

/// Has the kernel do the copy, so that a bad `source` is an error and not a crash.
#[cfg(not(target_vendor = "apple"))]
pub(crate) fn copy_if_readable(source: *const u8, target: &mut [u8]) -> bool {
    let local = libc::iovec { iov_base: target.as_mut_ptr().cast(), iov_len: target.len() };
    let remote = libc::iovec { iov_base: source.cast_mut().cast(), ..local };
    // SAFETY: it writes only to `target`.
    let copied = unsafe { libc::process_vm_readv(libc::getpid(), &local, 1, &remote, 1, 0) };
    copied.cast_unsigned() == target.len()
}

/// There is no such copy here, so the pointers of a failed call are shown as addresses.
#[cfg(target_vendor = "apple")]
pub(crate) fn copy_if_readable(_source: *const u8, _target: &mut [u8]) -> bool {
    false
}

/// Moves a file to a high descriptor. The program then gets the numbers that it would have got,
/// and if it closes ours and opens files of its own, the trace does not land in one of them.
pub(crate) fn out_of_the_way(file: File) -> File {
    const LOWEST: c_int = 700;
    // SAFETY: the descriptor is open, and the new one belongs to nobody else.
    unsafe {
        match libc::fcntl(file.as_raw_fd(), libc::F_DUPFD_CLOEXEC, LOWEST) {
            -1 => file,
            high => File::from_raw_fd(high),
        }
    }
}

/// What stderr is now, whatever the program does with it later.
pub(crate) fn private_stderr() -> io::Result<File> {
    Ok(out_of_the_way(io::stderr().as_fd().try_clone_to_owned()?.into()))
}

/// Keeps other processes out. The lock of `File::lock` would be shared with forked children.
pub(crate) fn with_file_locked(
    file: &File,
    work: impl FnOnce() -> io::Result<()>,
) -> io::Result<()> {
    let set = |kind| {
        // SAFETY: zeros are a `flock` of the whole file, which the call only reads.
        unsafe {
            let lock = libc::flock { l_type: kind as _, ..zeroed() };
            libc::fcntl(file.as_raw_fd(), libc::F_SETLKW, &raw const lock) == 0
        }
    };
    // A file system without locks still serves a single process.
    while !set(libc::F_WRLCK) && io::Error::last_os_error().kind() == ErrorKind::Interrupted {}
    let result = work();
    set(libc::F_UNLCK);
    result
}

/// Whether a write to a regular file can raise `SIGXFSZ`.
pub(crate) fn limits_file_size() -> bool {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: it only fills `limit`.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &raw mut limit) };
    limit.rlim_cur != libc::RLIM_INFINITY
}

/// Writes without the signals by which a closed pipe or a size limit would kill the program.
pub(crate) fn without_signals(write: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    const SIGNALS: [c_int; 2] = [libc::SIGPIPE, libc::SIGXFSZ];
    // SAFETY: each set is filled before it is read, and only this thread's mask changes, until
    // the end of the block. `sigwait` returns at once, since one of its signals is pending.
    unsafe {
        let [mut ours, mut before, mut pending] = zeroed::<[libc::sigset_t; 3]>();
        libc::sigemptyset(&raw mut ours);
        SIGNALS.iter().for_each(|&signal| _ = libc::sigaddset(&raw mut ours, signal));
        libc::pthread_sigmask(libc::SIG_BLOCK, &raw const ours, &raw mut before);
        let result = write();
        if result.is_err()
            && libc::sigpending(&raw mut pending) == 0
            && SIGNALS.iter().any(|&signal| libc::sigismember(&raw const pending, signal) == 1)
        {
            libc::sigwait(&raw const ours, &mut 0);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const before, null_mut());
        result
    }
}

pub(crate) fn in_forked_child(hook: extern "C" fn()) {
    // SAFETY: the layer stays mapped, and the C library has made `malloc` usable before the hook.
    unsafe { libc::pthread_atfork(None, None, Some(hook)) };
}

#[used]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".fini_array"))]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_term_func"))]
static DESTRUCTOR: extern "C" fn() = destructor;

/// Other libraries' destructors may follow ours. But glibc runs them all from one exit handler,
/// and after it any handler that was added meanwhile, if that belongs to no library.
#[cfg(target_env = "gnu")]
extern "C" fn destructor() {
    use std::ffi::c_void;

    unsafe extern "C" {
        fn __cxa_atexit(
            hook: extern "C" fn(*mut c_void),
            argument: *mut c_void,
            library: *mut c_void,
        ) -> c_int;
    }
    extern "C" fn handler(_: *mut c_void) {
        super::very_end();
    }
    // SAFETY: the layer stays mapped, so the handler is there when it is called.
    if unsafe { __cxa_atexit(handler, null_mut(), null_mut()) } != 0 {
        super::very_end();
    }
}

#[cfg(not(target_env = "gnu"))]
use super::very_end as destructor;
