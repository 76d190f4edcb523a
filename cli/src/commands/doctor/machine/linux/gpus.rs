//! The kernel's side of a GPU.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use clmux_discovery::platform::PciAddress;

use super::boards::{BOARDS, Board};
use crate::os::entries;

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
    /// One that is part of a system on a chip, under its maker's kernel driver.
    Board(&'static Board),
    /// The same under Linux's own.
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
            _ => BOARDS.iter().find(|board| board.vendor_id == id).map(Self::Board),
        }
    }

    pub(crate) fn name(self) -> Option<&'static str> {
        match self {
            Self::Nvidia => Some("NVIDIA"),
            Self::Amd => Some("AMD"),
            Self::Intel => Some("Intel"),
            Self::Board(board) => Some(board.gpu),
            Self::Integrated | Self::Wsl => None,
        }
    }

    /// Whether a device of the vendor `other` may be a GPU of this one.
    pub(crate) fn may_be(self, other: Self) -> bool {
        self == other
            || matches!((self, other), (Self::Wsl, _) | (Self::Integrated, Self::Board(_)))
    }

    /// Whether the maker calls a vendor file or a library for its GPUs so.
    pub(crate) fn has_driver_called(self, name: &str) -> bool {
        let name = name.to_lowercase();
        let has_any = |words: &[&str]| words.iter().any(|word| name.contains(word));
        match self {
            Self::Nvidia => has_any(&["nvidia"]),
            Self::Amd => has_any(&["amd", "rocm"]),
            // `intel64` is the driver for the CPU.
            Self::Intel | Self::Wsl => {
                name == "intel" || has_any(&["igdrcl", "intel-neo", "intel_legacy"])
            }
            Self::Board(board) => has_any(&[board.driver]) || has_any(board.aliases),
            // The makers' libraries need their own kernel drivers, but for Qualcomm's.
            Self::Integrated => has_any(&["adreno"]),
        }
    }
}

impl Gpu {
    /// Whether the kernel lets an OpenCL driver get at it.
    pub(crate) fn is_within_reach(&self) -> bool {
        match self.kernel_driver.as_deref() {
            None | Some("vfio-pci" | "pci-stub") => false,
            Some("nvidia") => true,
            Some(_) => self.render_node.as_deref().is_none_or(Path::exists),
        }
    }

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
            "etnaviv" => Some("etnaviv"),
            "powervr" => Some("zink"),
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
    let off_bus =
        nodes.iter().filter_map(|node| device_of(node)).map(|it| at(&it, Vendor::Integrated));
    gpus.extend(on_chip(off_bus.filter(|gpu| gpu.pci.is_none()).collect()));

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

/// The GPU of a system on a chip. `rendering` are the devices with a render node, screens' too.
fn on_chip(mut rendering: Vec<Gpu>) -> Vec<Gpu> {
    for board in &BOARDS {
        let own =
            rendering.iter().find(|it| it.kernel_driver.as_deref() == Some(board.kernel_driver));
        if own.is_some() || board.device_files.iter().any(|file| Path::new(file).exists()) {
            return vec![Gpu {
                vendor: Vendor::Board(board),
                pci: None,
                kernel_driver: Some(board.kernel_driver.into()),
                render_node: own.and_then(|it| it.render_node.clone()),
            }];
        }
    }
    rendering.retain(|gpu| gpu.mesa_driver().is_some());
    rendering
}

/// The hexadecimal number in a file of `/sys`.
pub(super) fn number_in(file: &Path) -> Option<u32> {
    u32::from_str_radix(fs::read_to_string(file).ok()?.trim().trim_start_matches("0x"), 16).ok()
}

/// The vendor of this PCI device, if it is a GPU.
fn gpu_vendor(device: &Path) -> Option<Vendor> {
    const DISPLAY: u32 = 0x03;
    /// The class of AMD's Instinct cards.
    const ACCELERATOR: u32 = 0x12;
    /// A chip for the consoles of old servers.
    const ES1000: u32 = 0x515E;
    let number = |name| number_in(&device.join(name));
    let (class, vendor) = (number("class")? >> 16, Vendor::with_id(number("vendor")?)?);
    let is_gpu = class == DISPLAY && !matches!(vendor, Vendor::Board(_))
        || class == ACCELERATOR && vendor == Vendor::Amd;
    (is_gpu && (vendor, number("device")) != (Vendor::Amd, Some(ES1000))).then_some(vendor)
}

/// The value of `RUSTICL_ENABLE` that suits this machine.
pub(crate) fn rusticl_drivers() -> String {
    let names: BTreeSet<_> = gpus().iter().filter_map(Gpu::mesa_driver).collect();
    if names.is_empty() { "llvmpipe".into() } else { Vec::from_iter(names).join(",") }
}
