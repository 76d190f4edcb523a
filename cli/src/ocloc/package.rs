//! Which package has ocloc.

#![forbid(unsafe_code)]

use crate::os::os_release;

/// `intel-ocloc` does not depend on the compilers that it loads. The driver's package does.
const SPLIT: &str = "install the packages intel-ocloc and intel-opencl-icd, and for GPUs before \
    tgllp intel-ocloc-legacy and intel-opencl-icd-legacy";

/// How to get a working ocloc on this system.
pub(super) fn remedy() -> &'static str {
    if cfg!(windows) {
        return "install Intel's OpenCL Offline Compiler (ocloc) and put its folder on the PATH";
    }
    let is_like =
        |id| os_release("ID") == id || os_release("ID_LIKE").split(' ').any(|like| like == id);
    let is_based_on = |release: &str| {
        ["VERSION_CODENAME", "DEBIAN_CODENAME", "UBUNTU_CODENAME"]
            .map(os_release)
            .iter()
            .any(|name| name == release)
    };
    if is_based_on("bookworm") || is_based_on("jammy") {
        "install the package intel-opencl-icd"
    } else if is_based_on("trixie") {
        "Debian 13 has no package of it, so install intel-ocloc and the intel-igc packages from \
         Intel's releases of compute-runtime"
    } else if os_release("ID") == "debian" && os_release("VERSION_CODENAME") != "bullseye" {
        SPLIT
    } else if is_like("debian") || is_like("ubuntu") {
        "install the package intel-opencl-icd, and intel-ocloc too if there is such a package"
    } else if is_like("arch") {
        "install the package intel-compute-runtime"
    } else {
        "install Intel's compute runtime with its offline compiler, which is often a package of \
         its own named intel-ocloc"
    }
}
