//! Which package has ocloc.

#![forbid(unsafe_code)]

use std::fs;

/// `intel-ocloc` does not depend on the compilers that it loads. The driver's package does.
const SPLIT: &str = "install the packages intel-ocloc and intel-opencl-icd, and for GPUs before \
    tgllp intel-ocloc-legacy and intel-opencl-icd-legacy";

/// How to get a working ocloc on this system.
pub(super) fn remedy() -> &'static str {
    if cfg!(windows) {
        return "install Intel's OpenCL Offline Compiler (ocloc) and put its folder on the PATH";
    }
    remedy_on(&fs::read_to_string("/etc/os-release").unwrap_or_default())
}

fn remedy_on(os_release: &str) -> &'static str {
    let field = |name| field(os_release, name).unwrap_or_default();
    let is_like = |id| field("ID") == id || field("ID_LIKE").split(' ').any(|like| like == id);
    let is_based_on = |release| {
        ["VERSION_CODENAME", "DEBIAN_CODENAME", "UBUNTU_CODENAME"].map(field).contains(&release)
    };
    if is_based_on("bookworm") || is_based_on("jammy") {
        "install the package intel-opencl-icd"
    } else if is_based_on("trixie") {
        "Debian 13 has no package of it, so install intel-ocloc and the intel-igc packages from \
         Intel's releases of compute-runtime"
    } else if field("ID") == "debian" && field("VERSION_CODENAME") != "bullseye" {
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

fn field<'a>(os_release: &'a str, name: &str) -> Option<&'a str> {
    let value = os_release.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='))?;
    Some(value.trim().trim_matches(['"', '\'']))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_field_goes_by_its_whole_name_however_it_is_quoted(
            value in "[a-z]([a-z =]{0,8}[a-z])?",
            quote in "[\"']?",
        ) {
            let text = format!("ID_LIKE=a\nVERSION_ID=1\n#ID=b\nID={quote}{value}{quote}\n");
            prop_assert_eq!(field(&text, "ID"), Some(&*value));
        }
    }
}
