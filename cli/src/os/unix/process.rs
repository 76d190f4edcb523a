//! This process, and the system's tools.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// How this process was told to treat `SIGPIPE`, before Rust's runtime changed that.
static INHERITED_SIGPIPE: AtomicUsize = AtomicUsize::new(libc::SIG_DFL);

#[used]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
static NOTE_SIGPIPE: extern "C" fn() = {
    extern "C" fn note() {
        // SAFETY: it sets no handler, but only what the runtime is about to.
        INHERITED_SIGPIPE.store(unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) }, Relaxed);
    }
    note
};

/// Becomes `command`, and so returns only if that cannot be run.
pub(crate) fn exec(command: &mut Command) -> io::Result<ExitCode> {
    // SAFETY: `signal` may be called there, and a process inherits no handler, only the default or none.
    unsafe {
        command.pre_exec(|| Ok(_ = libc::signal(libc::SIGPIPE, INHERITED_SIGPIPE.load(Relaxed))))
    };
    Err(command.exec())
}

/// Sees to it that a crash leaves no core file, and gives a stdout that no driver can redirect.
pub(crate) fn prepare_to_crash() -> io::Result<File> {
    // SAFETY: the limit outlives the call.
    unsafe { libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }) };
    Ok(io::stdout().as_fd().try_clone_to_owned()?.into())
}

/// The file of this very command, with links resolved.
pub(crate) fn own_executable() -> io::Result<PathBuf> {
    std::env::current_exe()
}

pub(crate) fn is_root() -> bool {
    // SAFETY: it takes nothing and cannot fail.
    unsafe { libc::geteuid() == 0 }
}

/// What one of the system's tools prints, if it is there and succeeds.
pub(super) fn output_of(
    tool: &str,
    arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
) -> Option<String> {
    let mut command = Command::new(tool);
    // A user's own path often lacks `sbin`.
    command.args(arguments).env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin").env("LC_ALL", "C");
    let output = command.output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}
