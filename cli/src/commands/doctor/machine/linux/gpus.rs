//! The kernel's side of a GPU.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use clmux_discovery::platform::PciAddress;

use crate::os::{as_administrator, entries, is_forbidden, output_of, quote};
use crate::remedy::Remedy;

/// A GPU that some OpenCL driver may support.
pub(crate) struct Gpu {
    pub(crate) vendor: Vendor,
    pub(crate) pci: Option<PciAddress>,
    pub(crate) kernel_driver: Option<String>,
    /// Its file in `/dev/dri`, which a container may lack.
    pub(crate) render_node: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Vendor {
    Nvidia,
    Amd,
    Intel,
    /// One that is part of a system on a chip.
    Integrated,
    /// Whichever Windows passes to WSL2.
    Wsl,
}

impl Vendor {
    /// By the number that both PCI and `CL_DEVICE_VENDOR_ID` give it.
    pub(crate) fn with_id(id: u32) -> Option<Self> {
        match id {
            0x10DE => Some(Self::Nvidia),
            0x1002 => Some(Self::Amd),
            0x8086 => Some(Self::Intel),
            _ => None,
        }
    }
}

impl Gpu {
    /// What `RUSTICL_ENABLE` calls Mesa's driver for it.
    pub(crate) fn mesa_driver(&self) -> Option<&'static str> {
        match self.kernel_driver.as_deref()? {
            "i915" | "xe" => Some("iris"),
            "amdgpu" => Some("radeonsi"),
            "nouveau" => Some("nouveau"),
            "asahi" => Some("asahi"),
            "panfrost" | "panthor" => Some("panfrost"),
            "msm" | "msm_dpu" | "msm_mdp" | "adreno" => Some("freedreno"),
            "v3d" => Some("v3d"),
            _ => None,
        }
    }
}

/// The machine's GPUs. Those that only drive a screen, as in servers and virtual machines, are left out.
pub(crate) fn gpus() -> Vec<Gpu> {
    let nodes = entries(Path::new("/sys/class/drm"), |name| name.starts_with("renderD"));
    let device_of = |node: &Path| node.join("device").canonicalize().ok();
    let at = |device: &Path, vendor| {
        let node = nodes.iter().find(|node| device_of(node) == device.canonicalize().ok());
        let driver = fs::read_link(device.join("driver")).ok();
        Gpu {
            vendor,
            pci: device.file_name().and_then(|name| name.to_str()).and_then(PciAddress::parse),
            kernel_driver: driver.and_then(|link| Some(link.file_name()?.to_str()?.to_owned())),
            render_node: node.and_then(|node| Some(Path::new("/dev/dri").join(node.file_name()?))),
        }
    };
    let on_bus = entries(Path::new("/sys/bus/pci/devices"), |_| true);
    let mut gpus: Vec<_> = on_bus.iter().filter_map(|it| Some(at(it, gpu_vendor(it)?))).collect();
    let others =
        nodes.iter().filter_map(|node| device_of(node)).map(|it| at(&it, Vendor::Integrated));
    gpus.extend(others.filter(|gpu| gpu.pci.is_none() && gpu.mesa_driver().is_some()));

    // Some sandboxes show no bus, and under WSL2 it has no real GPU.
    let unlisted = |vendor, driver: &str| Gpu {
        vendor,
        pci: None,
        kernel_driver: Some(driver.into()),
        render_node: None,
    };
    if Path::new("/dev/nvidiactl").exists() && gpus.iter().all(|gpu| gpu.vendor != Vendor::Nvidia) {
        gpus.push(unlisted(Vendor::Nvidia, "nvidia"));
    }
    gpus.extend(Path::new("/dev/dxg").exists().then(|| unlisted(Vendor::Wsl, "dxgkrnl")));
    gpus
}

/// The vendor of this PCI device, if it is a GPU.
fn gpu_vendor(device: &Path) -> Option<Vendor> {
    const DISPLAY: u32 = 0x03;
    /// The class of AMD's Instinct cards.
    const ACCELERATOR: u32 = 0x12;
    /// A chip for the consoles of old servers.
    const ES1000: u32 = 0x515E;
    let number = |name| {
        let text = fs::read_to_string(device.join(name)).ok()?;
        u32::from_str_radix(text.trim().trim_start_matches("0x"), 16).ok()
    };
    let (class, vendor) = (number("class")? >> 16, Vendor::with_id(number("vendor")?)?);
    let is_gpu = class == DISPLAY || class == ACCELERATOR && vendor == Vendor::Amd;
    (is_gpu && (vendor, number("device")) != (Vendor::Amd, Some(ES1000))).then_some(vendor)
}

/// The version of NVIDIA's kernel module.
pub(crate) fn nvidia_module_version() -> Option<String> {
    let text = fs::read_to_string("/sys/module/nvidia/version");
    let text = text.or_else(|_| fs::read_to_string("/proc/driver/nvidia/version")).ok()?;
    let is_version =
        |word: &&str| word.contains('.') && word.split('.').all(|it| it.parse::<u32>().is_ok());
    text.split_whitespace().find(is_version).map(str::to_owned)
}

/// The device files that drivers need and this user may not open, each with what to do.
pub(crate) fn forbidden_devices() -> Vec<(PathBuf, Remedy)> {
    let mut files = entries(Path::new("/dev/dri"), |name| name.starts_with("renderD"));
    let is_numbered =
        |name: &str, start| name.strip_prefix(start).is_some_and(|it| it.parse::<u8>().is_ok());
    files.extend(entries(Path::new("/dev"), |name| {
        ["kfd", "dxg", "nvidiactl", "nvidia-uvm"].contains(&name)
            || is_numbered(name, "nvidia")
            || is_numbered(name, "mali")
    }));
    let forbidden = files.into_iter().filter(|file| is_forbidden(file));
    forbidden.map(|file| (file.clone(), gain_access(&file))).collect()
}

/// The value of `RUSTICL_ENABLE` that suits this machine.
pub(crate) fn rusticl_drivers() -> String {
    let names: BTreeSet<_> = gpus().iter().filter_map(Gpu::mesa_driver).collect();
    if names.is_empty() { "llvmpipe".into() } else { Vec::from_iter(names).join(",") }
}

fn gain_access(file: &Path) -> Remedy {
    const GROUP_MAY_USE: u32 = 0o060;
    let metadata = fs::metadata(file).ok();
    let group = metadata
        .filter(|metadata| metadata.gid() != 0 && metadata.mode() & GROUP_MAY_USE == GROUP_MAY_USE)
        .and_then(|metadata| output_of("getent", ["group", &metadata.gid().to_string()]));
    match group.as_deref().and_then(|entry| entry.split(':').next()) {
        Some(group) => Remedy::new(
            format!("join the group {group}, then log in again"),
            as_administrator(&format!("usermod -aG {} \"$(id -un)\"", quote(group))),
        ),
        None => Remedy::new(
            "give yourself access, until the next boot",
            as_administrator(&format!("setfacl -m \"u:$(id -u):rw\" {}", quote(file))),
        ),
    }
}
