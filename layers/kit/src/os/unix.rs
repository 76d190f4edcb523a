//! Linux, and systems like it.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::fs::{File, OpenOptions};
use std::io;
use std::mem::zeroed;
use std::os::fd::{AsFd, AsRawFd, FromRawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::sync::OnceLock;

use clmux_dispatch::RawFn;

use super::stack::ReturnAddress;

// The unwinder, linked in, so that a layer needs only the C library.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle")]
unsafe extern "C" {}

/// Nanoseconds on a monotonic clock that all processes share, which `Instant` would not reveal.
#[inline]
pub fn now() -> u64 {
    // SAFETY: zeros are a `timespec`, and the call only fills it.
    let time = unsafe {
        let mut time = zeroed();
        libc::clock_gettime(libc::CLOCK_MONOTONIC, &raw mut time);
        time
    };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// This thread's, the innermost first.
pub(crate) fn return_addresses() -> Vec<ReturnAddress> {
    const MOST: usize = 256;
    unsafe extern "C" {
        fn _Unwind_Backtrace(
            step: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int,
            data: *mut c_void,
        ) -> c_int;
        fn _Unwind_GetIP(frame: *mut c_void) -> usize;
        fn _Unwind_GetCFA(frame: *mut c_void) -> usize;
    }
    unsafe extern "C" fn step(frame: *mut c_void, found: *mut c_void) -> c_int {
        const END_OF_STACK: c_int = 5;
        // SAFETY: the unwinder passes its own frame, and hands our list back.
        let (address, stack_pointer, found) = unsafe {
            (_Unwind_GetIP(frame), _Unwind_GetCFA(frame), &mut *found.cast::<Vec<ReturnAddress>>())
        };
        if address == 0 || found.len() == MOST {
            return END_OF_STACK;
        }
        // Only there does a call push its return address.
        let is_pushed =
            cfg!(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "x86")));
        let slot = stack_pointer.checked_sub(size_of::<usize>()).filter(|_| is_pushed);
        found.push(ReturnAddress { address, slot });
        0
    }
    let mut found = Vec::with_capacity(MOST);
    // SAFETY: `step` expects this very type.
    unsafe { _Unwind_Backtrace(step, (&raw mut found).cast()) };
    found
}

/// Stops this thread in the debugger that is attached, and says whether there is one.
pub fn break_into_debugger() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let tracer = status.lines().find_map(|line| line.strip_prefix("TracerPid:")).unwrap_or("0");
    // The signal would kill a program that is traced by something else, such as strace.
    let name = std::fs::read_to_string(format!("/proc/{}/comm", tracer.trim())).unwrap_or_default();
    if !["gdb", "lldb"].iter().any(|debugger| name.contains(debugger)) {
        return false;
    }
    // SAFETY: each set is filled before it is read, and only this thread's mask changes.
    unsafe {
        let [mut trap, mut before] = zeroed::<[libc::sigset_t; 2]>();
        libc::sigemptyset(&raw mut trap);
        libc::sigaddset(&raw mut trap, libc::SIGTRAP);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &raw const trap, &raw mut before);
        libc::raise(libc::SIGTRAP);
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const before, null_mut());
    }
    true
}

pub(super) fn global_symbol(name: &CStr) -> Option<RawFn> {
    // SAFETY: the name is a C string. Reading the error clears it, so the program never sees it.
    unsafe {
        let found = RawFn::new(libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()));
        libc::dlerror();
        found
    }
}

/// A loader may close its layers, but their work lasts until the process ends.
pub(crate) fn stay_mapped() {
    // SAFETY: `dladdr` fills the structure, whose name is then that of this library, which is loaded.
    unsafe {
        let mut library: libc::Dl_info = zeroed();
        if libc::dladdr(stay_mapped as *const c_void, &raw mut library) != 0 {
            libc::dlopen(library.dli_fname, libc::RTLD_NOW | libc::RTLD_NOLOAD);
        }
    }
}

pub(crate) fn path_from(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// What tells one file from another.
pub(crate) type FileId = [u64; 2];

pub(crate) fn file_id(file: &File) -> io::Result<FileId> {
    // Once a file's times have been read, Linux 6.13 and later log new ones at the next write,
    // which doubles its cost. So this asks for the inode alone.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: zeros are a `statx`, which the call only fills, and the path is a C string.
    unsafe {
        let (mut found, descriptor) = (zeroed::<libc::statx>(), file.as_raw_fd());
        if libc::syscall(
            libc::SYS_statx,
            descriptor,
            c"".as_ptr(),
            libc::AT_EMPTY_PATH,
            libc::STATX_INO,
            &raw mut found,
        ) == 0
        {
            return Ok([libc::makedev(found.stx_dev_major, found.stx_dev_minor), found.stx_ino]);
        }
    }
    file.metadata().map(|metadata| [metadata.dev(), metadata.ino()])
}

fn limit_on(resource: impl TryInto<c_int>) -> libc::rlim_t {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: it only fills `limit`.
    unsafe { libc::getrlimit(resource.try_into().unwrap_or(-1) as _, &raw mut limit) };
    limit.rlim_cur
}

/// Moves a file to a high descriptor, so that the program gets the numbers that it would have got.
pub(crate) fn out_of_the_way(file: File) -> File {
    let lowest = limit_on(libc::RLIMIT_NOFILE).saturating_sub(16).clamp(3, 700) as c_int;
    // SAFETY: the descriptor is open, and the new one belongs to nobody else.
    unsafe {
        match libc::fcntl(file.as_raw_fd(), libc::F_DUPFD_CLOEXEC, lowest) {
            -1 => file,
            high => File::from_raw_fd(high),
        }
    }
}

pub(crate) fn copy_of_stderr() -> io::Result<File> {
    Ok(io::stderr().as_fd().try_clone_to_owned()?.into())
}

/// Whether a short write would return at once.
pub(crate) fn has_room(file: &File) -> bool {
    let mut request = libc::pollfd { fd: file.as_raw_fd(), events: libc::POLLOUT, revents: 0 };
    // SAFETY: there is one request, which the call fills in.
    unsafe { libc::poll(&raw mut request, 1, 0) == 1 }
}

/// A named pipe whose reader has gone would keep a plain `open` waiting.
pub(crate) fn open_without_waiting(path: &Path, options: &OpenOptions) -> io::Result<File> {
    options.clone().custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(path)
}

/// A mapping keeps this lock after the descriptor has been closed, until the process ends.
pub(super) fn mark_as_mapped(file: &File) {
    _ = file.try_lock_shared();
}

pub(super) fn open_if_unmapped(path: &Path) -> Option<File> {
    let file = File::options().read(true).write(true).open(path).ok()?;
    (!matches!(file.try_lock(), Err(std::fs::TryLockError::WouldBlock))).then_some(file)
}

/// # Safety
/// The range is a mapping of ours, in which zeros are valid.
pub(super) unsafe fn make_private(start: *mut u8, length: usize) {
    let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: it replaces only that mapping, with one that can be read and written as well.
    unsafe { libc::mmap(start.cast(), length, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
}

/// Whether a write to a regular file can raise `SIGXFSZ`.
pub(crate) fn limits_file_size() -> bool {
    limit_on(libc::RLIMIT_FSIZE) != libc::RLIM_INFINITY
}

fn with_blocked<T>(signals: &libc::sigset_t, work: impl FnOnce() -> T) -> T {
    // SAFETY: `before` is filled before it is read, and only this thread's mask changes.
    unsafe {
        let mut before = zeroed();
        libc::pthread_sigmask(libc::SIG_BLOCK, signals, &raw mut before);
        let result = work();
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const before, null_mut());
        result
    }
}

/// A thread that `work` starts inherits the mask.
pub(crate) fn with_signals_blocked<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: zeros are a `sigset_t`, which the call fills.
    let all = unsafe {
        let mut all = zeroed();
        libc::sigfillset(&raw mut all);
        all
    };
    with_blocked(&all, work)
}

/// Writes without the signals by which a closed pipe or a size limit would kill the program.
pub fn without_signals(write: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    const SIGNALS: [c_int; 2] = [libc::SIGPIPE, libc::SIGXFSZ];
    // SAFETY: each set is filled before it is read. `sigwait` returns at once, since one of its
    // signals is pending.
    unsafe {
        let [mut ours, mut pending] = zeroed::<[libc::sigset_t; 2]>();
        libc::sigemptyset(&raw mut ours);
        SIGNALS.iter().for_each(|&signal| _ = libc::sigaddset(&raw mut ours, signal));
        with_blocked(&ours, || {
            write().inspect_err(|_| {
                if libc::sigpending(&raw mut pending) == 0
                    && SIGNALS
                        .iter()
                        .any(|&signal| libc::sigismember(&raw const pending, signal) == 1)
                {
                    libc::sigwait(&raw const ours, &mut 0);
                }
            })
        })
    }
}

pub(crate) fn in_forked_child(hook: extern "C" fn()) {
    // SAFETY: the layer stays mapped.
    unsafe { libc::pthread_atfork(None, None, Some(hook)) };
}

pub(crate) fn at_exit(hook: extern "C" fn()) {
    // SAFETY: the layer stays mapped.
    unsafe { libc::atexit(hook) };
}

static AT_VERY_END: OnceLock<fn()> = OnceLock::new();

/// Has `hook` called when the process exits, as late as the system allows.
pub(crate) fn at_very_end(hook: fn()) {
    AT_VERY_END.get_or_init(|| hook);
    clmux_os::at_unload(destructor);
}

extern "C" fn very_end(_: *mut c_void) {
    AT_VERY_END.get().inspect(|hook| hook());
}

/// Other libraries' destructors may follow ours. But glibc runs them all from one exit handler,
/// and after it any handler that was added meanwhile, if that belongs to no library.
fn destructor() {
    #[cfg(target_env = "gnu")]
    {
        unsafe extern "C" {
            fn __cxa_atexit(
                hook: extern "C" fn(*mut c_void),
                argument: *mut c_void,
                library: *mut c_void,
            ) -> c_int;
        }
        // SAFETY: the layer stays mapped, so the handler is there when it is called.
        if unsafe { __cxa_atexit(very_end, null_mut(), null_mut()) } == 0 {
            return;
        }
    }
    very_end(null_mut());
}
