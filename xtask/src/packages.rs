//! Getting the Debian packages that a task needs.

use std::process::Command;

use anyhow::{Result, bail};

use crate::shell::Run;

/// A package, and how to see on any distribution that its contents are there.
pub(crate) struct Need {
    pub(crate) package: &'static str,
    /// A shell command that succeeds if they are.
    pub(crate) present: &'static str,
}

pub(crate) const fn need(package: &'static str, present: &'static str) -> Need {
    Need { package, present }
}

pub(crate) const CLINFO: Need = need("clinfo", "command -v clinfo");
pub(crate) const CLANG: Need = need("clang", "command -v clang");
pub(crate) const OCLGRIND: Need = need("oclgrind", "command -v oclgrind");
pub(crate) const CLBLAST: Need = need("clblast-tests", "command -v clblast_test_xaxpy");
pub(crate) const POCL: Need = need("pocl-opencl-icd", "test -e /etc/OpenCL/vendors/pocl.icd");
pub(crate) const HEADERS: Need = need("opencl-c-headers", "test -e /usr/include/CL/cl_icd.h");
pub(crate) const VALGRIND: Need = need("valgrind", "command -v valgrind");
pub(crate) const STRACE: Need = need("strace", "command -v strace");
pub(crate) const MESA: Need = need("mesa-opencl-icd", "test -e /etc/OpenCL/vendors/rusticl.icd");
pub(crate) const INTEL: Need = need("intel-opencl-icd", "test -e /etc/OpenCL/vendors/intel.icd");
pub(crate) const DPKG_DEV: Need = need("dpkg-dev", "command -v dpkg-shlibdeps");
pub(crate) const OCL_ICD: Need =
    need("ocl-icd-libopencl1", "dpkg --listfiles ocl-icd-libopencl1 | grep so.1.0.0");

/// Installs what is missing, having said what that is. Without APT it can only name it.
pub(crate) fn ensure(needs: &[Need]) -> Result<()> {
    let missing: Vec<_> =
        needs.iter().filter(|need| !succeeds(need.present)).map(|need| need.package).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let names = missing.join(" ");
    if !succeeds("command -v apt-get") {
        bail!("install what Debian has in these packages, then try again: {names}");
    }
    eprintln!("About to install with apt-get: {names}");
    apt_get().arg("update").run()?;
    apt_get().args(["install", "--yes", "--no-install-recommends"]).args(missing).run()
}

fn apt_get() -> Command {
    let mut command = as_root("env");
    command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]);
    // A freshly started machine may be busy with updates of its own.
    command.args(["-o", "DPkg::Lock::Timeout=600"]);
    command
}

fn as_root(program: &str) -> Command {
    if succeeds(r#"test "$(id -u)" = 0"#) {
        return Command::new(program);
    }
    let mut sudo = Command::new("sudo");
    sudo.arg(program);
    sudo
}

pub(crate) fn succeeds(script: &str) -> bool {
    Command::new("sh").args(["-c", script]).output().is_ok_and(|output| output.status.success())
}
