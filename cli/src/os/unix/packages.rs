//! The distribution's packages.

#![forbid(unsafe_code)]

use std::fs;
use std::path::Path;

use super::{as_administrator, kernel_drivers, output_of, quote};
use crate::os::Remedy;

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
    },
    Distribution {
        family: "fedora",
        install: "dnf install",
        reinstall: "dnf reinstall",
        search: "dnf provides",
        pocl: "pocl",
        mesa: "mesa-libOpenCL",
        intel: "intel-opencl",
    },
    Distribution {
        family: "arch",
        install: "pacman -S",
        reinstall: "pacman -S",
        search: "pacman -F",
        pocl: "pocl",
        mesa: "opencl-mesa",
        intel: "intel-compute-runtime",
    },
    Distribution {
        family: "suse",
        install: "zypper install",
        reinstall: "zypper install --force",
        search: "zypper search --provides",
        pocl: "pocl",
        mesa: "Mesa-libRusticlOpenCL",
        intel: "intel-opencl",
    },
];

fn distribution() -> Option<&'static Distribution> {
    let release = fs::read_to_string("/etc/os-release").ok()?;
    let ids = release
        .lines()
        .filter_map(|line| line.strip_prefix("ID=").or(line.strip_prefix("ID_LIKE=")));
    let mut words = ids.flat_map(|ids| ids.split([' ', '"', '\'']));
    words.find_map(|word| DISTRIBUTIONS.iter().find(|known| known.family == word))
}

/// The package that owns this very file, and not what it links to.
pub(crate) fn package_of(file: &Path) -> Option<String> {
    let real = || Some(fs::canonicalize(file.parent()?).ok()?.join(file.file_name()?));
    let file = real().unwrap_or(file.into());
    let file = file.to_str()?;
    // dpkg takes a pattern, and answers `NAME[:ARCH][, …]: FILE` after any lines on diversions.
    let pattern = ["\\", "*", "?", "["].iter().fold(file.to_owned(), |pattern, special| {
        pattern.replace(special, &format!("\\{special}"))
    });
    let answer = output_of("dpkg-query", ["--search", &pattern])
        .or_else(|| output_of("rpm", ["--query", "--queryformat=%{NAME}\n", "--file", file]))
        .or_else(|| output_of("pacman", ["-Qqo", file]))
        .or_else(|| output_of("apk", ["info", "--quiet", "--who-owns", file]))?;
    answer.lines().last()?.split([':', ',']).next().map(str::to_owned)
}

pub(crate) fn reinstall(package: &str) -> Option<String> {
    Some(as_administrator(&format!("{} {}", distribution()?.reinstall, quote(package))))
}

/// A line that names the package with this library.
pub(crate) fn find_package(library: &str) -> Option<String> {
    Some(format!("{} {}", distribution()?.search, quote(library)))
}

/// How to get a driver for this machine.
pub(crate) fn install_a_driver() -> Remedy {
    let gpus = kernel_drivers();
    let has = |names: &[&str]| gpus.iter().any(|gpu| names.contains(&gpu.as_str()));
    let (intel, amd) = (has(&["i915", "xe"]), has(&["amdgpu", "radeon"]));
    let advice = if Path::new("/dev/nvidiactl").exists() {
        "install the OpenCL part of NVIDIA's driver (in a container, add `compute` to \
         NVIDIA_DRIVER_CAPABILITIES), or PoCL, which runs on any CPU"
    } else if intel || amd {
        "install the driver for this machine's GPU, or PoCL, which runs on any CPU"
    } else {
        "install PoCL, which runs on any CPU"
    };
    let command = distribution().map(|known| {
        let packages = [intel.then_some(known.intel), amd.then_some(known.mesa), Some(known.pocl)];
        let packages: Vec<_> = packages.into_iter().flatten().collect();
        as_administrator(&format!("{} {}", known.install, packages.join(" ")))
    });
    Remedy::new(advice, command)
}
