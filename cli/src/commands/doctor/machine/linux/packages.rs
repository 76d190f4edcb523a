//! The distribution's packages.

use super::gpus::{Vendor, nvidia_module_version};
use crate::os::{as_administrator, os_release, output_of, quote};
use crate::remedy::Remedy;

struct Distribution {
    /// The `ID` or `ID_LIKE` of `os-release`.
    family: &'static str,
    install: &'static str,
    reinstall: &'static str,
    /// Finds the package with a file of this name.
    search: &'static str,
    pocl: &'static str,
    mesa: &'static str,
    intel: &'static str,
    nvidia: &'static str,
}

const DISTRIBUTIONS: [Distribution; 4] = [
    Distribution {
        family: "debian",
        install: "apt install",
        reinstall: "apt install --reinstall -o Dpkg::Options::=--force-confmiss",
        search: "apt-file search",
        pocl: "pocl-opencl-icd",
        mesa: "mesa-opencl-icd",
        intel: "intel-opencl-icd",
        nvidia: "nvidia-opencl-icd",
    },
    Distribution {
        family: "fedora",
        install: "dnf install",
        reinstall: "dnf reinstall",
        search: "dnf provides",
        pocl: "pocl",
        mesa: "mesa-libOpenCL",
        intel: "intel-opencl",
        nvidia: "xorg-x11-drv-nvidia-cuda",
    },
    Distribution {
        family: "arch",
        install: "pacman -S",
        reinstall: "pacman -S",
        search: "pacman -F",
        pocl: "pocl",
        mesa: "opencl-mesa",
        intel: "intel-compute-runtime",
        nvidia: "opencl-nvidia",
    },
    Distribution {
        family: "suse",
        install: "zypper install",
        reinstall: "zypper install --force",
        search: "zypper search --provides",
        pocl: "pocl",
        mesa: "Mesa-libRusticlOpenCL",
        intel: "intel-opencl",
        nvidia: "nvidia-compute-G06",
    },
];

fn distribution() -> Option<&'static Distribution> {
    let ids = [os_release("ID"), os_release("ID_LIKE")].join(" ");
    ids.split(' ').find_map(|word| DISTRIBUTIONS.iter().find(|known| known.family == word))
}

pub(crate) fn reinstall(package: &str) -> Option<String> {
    Some(as_administrator(&format!("{} {}", distribution()?.reinstall, quote(package))))
}

/// A line that names the package with this library.
pub(crate) fn find_package(library: &str) -> Option<String> {
    Some(format!("{} {}", distribution()?.search, quote(library)))
}

/// A driver that distributions pack.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Packaged {
    Pocl,
    Mesa,
    /// The GPU maker's own.
    Of(Vendor),
}

/// A line that gets this driver, if the distribution has it. It is for a driver that programs do
/// not find, so a package that is there already has lost a file, and is installed again.
pub(crate) fn get_driver(driver: Packaged) -> Option<String> {
    let (known, id) = (distribution()?, os_release("ID"));
    let package = match driver {
        Packaged::Pocl => known.pocl.into(),
        Packaged::Mesa => known.mesa.into(),
        // Debian 13 was released without it.
        Packaged::Of(Vendor::Intel) if id == "debian" && os_release("VERSION_ID") == "13" => {
            return None;
        }
        Packaged::Of(Vendor::Intel) => known.intel.into(),
        // Ubuntu has a package for each series of the driver, which must be the kernel module's.
        Packaged::Of(Vendor::Nvidia)
            if id == "ubuntu" || os_release("ID_LIKE").contains("ubuntu") =>
        {
            format!("libnvidia-compute-{}", nvidia_module_version()?.split('.').next()?)
        }
        Packaged::Of(Vendor::Nvidia) => known.nvidia.into(),
        Packaged::Of(_) => return None,
    };
    let verb = if is_installed(&package) { known.reinstall } else { known.install };
    Some(as_administrator(&format!("{verb} {package}")))
}

fn is_installed(package: &str) -> bool {
    let status = output_of("dpkg-query", ["--show", "--showformat=${db:Status-Status} ", package]);
    status.is_some_and(|all| all.split(' ').any(|status| status == "installed"))
        || output_of("rpm", ["--query", package]).is_some()
        || output_of("pacman", ["-Q", package]).is_some()
}

/// How to get a driver for any machine.
pub(crate) fn install_a_driver() -> Remedy {
    Remedy::new("install PoCL, which runs on any CPU", get_driver(Packaged::Pocl))
}
