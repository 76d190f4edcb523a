//! This process, and the system's tools.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use rustix::process::{Resource, Rlimit, geteuid, setrlimit};

/// How this process was told to treat `SIGPIPE`, before Rust's runtime changed that.
static INHERITED_SIGPIPE: AtomicUsize = AtomicUsize::new(libc::SIG_DFL);

/// Whether each standard descriptor was closed, before Rust's runtime opened `/dev/null` there.
static WAS_CLOSED: [AtomicBool; 3] = [const { AtomicBool::new(false) }; 3];

#[used]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
static NOTE_INHERITED_STATE: extern "C" fn() = {
    extern "C" fn note() {
        // SAFETY: it sets no handler, but only what the runtime is about to.
        INHERITED_SIGPIPE.store(unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) }, Relaxed);
        for (descriptor, was_closed) in (0..).zip(&WAS_CLOSED) {
            // SAFETY: it only asks, and fails for a closed descriptor.
            was_closed.store(unsafe { libc::fcntl(descriptor, libc::F_GETFD) } < 0, Relaxed);
        }
    }
    note
};

/// Undoes, for the next program, what Rust's runtime did to this process.
fn restore_inherited_state() {
    // SAFETY: a process inherits no handler, only the default or none.
    unsafe { libc::signal(libc::SIGPIPE, INHERITED_SIGPIPE.load(Relaxed)) };
    for (descriptor, _) in (0..).zip(&WAS_CLOSED).filter(|(_, was_closed)| was_closed.load(Relaxed))
    {
        // SAFETY: the descriptor stays open for as long as this program runs.
        unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
    }
}

/// Becomes `command`, and so returns only if that cannot be run.
pub(crate) fn exec(command: &mut Command) -> io::Result<ExitCode> {
    let restore = || {
        restore_inherited_state();
        Ok(())
    };
    // SAFETY: it calls only `signal` and `fcntl`, which are safe even after a `fork`.
    unsafe { command.pre_exec(restore) };
    Err(command.exec())
}

/// Sees to it that a crash leaves no core file, and gives a stdout that no driver can redirect.
pub(crate) fn prepare_to_crash() -> io::Result<File> {
    _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    Ok(io::stdout().as_fd().try_clone_to_owned()?.into())
}

/// The file of this very command, with links resolved.
pub(crate) fn own_executable() -> io::Result<PathBuf> {
    // On Linux it takes `/proc`, which a chroot may lack. The command never changes its folder.
    std::env::current_exe().or_else(|error| started_by().ok_or(error)?.canonicalize())
}

#[cfg(not(target_os = "linux"))]
fn started_by() -> Option<PathBuf> {
    None
}

/// The path that was given to `execve`. Unlike the first argument, it is always that of the file.
#[cfg(target_os = "linux")]
fn started_by() -> Option<PathBuf> {
    // SAFETY: it takes a number, and gives 0 for an entry that is missing.
    let address = unsafe { libc::getauxval(libc::AT_EXECFN) } as usize;
    // SAFETY: that entry is a C string on the first stack, which lasts as long as the process.
    let path = (address != 0)
        .then(|| unsafe { std::ffi::CStr::from_ptr(std::ptr::with_exposed_provenance(address)) })?;
    Some(clmux_os::path_from_bytes(path.to_bytes()))
}

pub(crate) fn is_root() -> bool {
    geteuid().is_root()
}

/// What one of the system's tools prints, if it is there and succeeds.
pub(crate) fn output_of(
    tool: &str,
    arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
) -> Option<String> {
    let mut command = Command::new(tool);
    // A user's own path often lacks `sbin`.
    command.args(arguments).env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin").env("LC_ALL", "C");
    let output = command.output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}
