//! The distribution's packages.

use super::gpus::Vendor;
use super::modules::nvidia_module_version;
use crate::os::{as_administrator, os_release, output_of, quote};
use crate::remedy::Remedy;

struct Distribution {
    /// The `ID` or `ID_LIKE` of `os-release`.
    family: &'static str,
    install: &'static str,
    reinstall: &'static str,
    update: &'static str,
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
        update: "apt install --only-upgrade",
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
        update: "dnf upgrade",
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
        update: "pacman -Syu",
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
        update: "zypper update",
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

pub(crate) fn update(package: &str) -> Option<String> {
    Some(as_administrator(&format!("{} {}", distribution()?.update, quote(package))))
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
        Packaged::Of(Vendor::Nvidia)
            if id == "ubuntu" || os_release("ID_LIKE").contains("ubuntu") =>
        {
            nvidia_on_ubuntu()?
        }
        Packaged::Of(Vendor::Nvidia) => nvidia_series_on_debian().unwrap_or(known.nvidia.into()),
        Packaged::Of(_) => return None,
    };
    let verb = if is_installed(&package) { known.reinstall } else { known.install };
    Some(as_administrator(&format!("{verb} {package}")))
}

/// Ubuntu has two packages for each series of the driver, and each removes the other's module.
fn nvidia_on_ubuntu() -> Option<String> {
    let version = nvidia_module_version()?;
    let series = version.split('.').next()?;
    let is_server = !installed_debs(&format!("*nvidia*-{series}-server*")).is_empty();
    Some(format!("libnvidia-compute-{series}{}", if is_server { "-server" } else { "" }))
}

/// Debian packs the series for servers and for old GPUs under names of their own.
fn nvidia_series_on_debian() -> Option<String> {
    let patterns = ["nvidia-tesla*-kernel-dkms", "nvidia-legacy-*-kernel-dkms"];
    let module = patterns.into_iter().flat_map(installed_debs).next()?;
    Some(module.replace("-kernel-dkms", "-opencl-icd"))
}

fn installed_debs(pattern: &str) -> Vec<String> {
    let format = "--showformat=${db:Status-Status} ${Package}\n";
    let all = output_of("dpkg-query", ["--show", format, pattern]).unwrap_or_default();
    all.lines().filter_map(|line| Some(line.strip_prefix("installed ")?.into())).collect()
}

fn is_installed(package: &str) -> bool {
    !installed_debs(package).is_empty()
        || output_of("rpm", ["--query", package]).is_some()
        || output_of("pacman", ["-Q", package]).is_some()
}

/// How to get a driver for any machine.
pub(crate) fn install_a_driver() -> Remedy {
    Remedy::new("install PoCL, which runs on any CPU", get_driver(Packaged::Pocl))
}
