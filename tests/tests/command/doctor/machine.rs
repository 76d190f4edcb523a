//! A machine whose hardware, drivers and tools are mocks.

use clmux_tests::{Build, Run, Sandbox};

use crate::support::{Report, as_root, computing, stays_healthy};

pub(super) const NVIDIA: u32 = 0x10DE;
pub(super) const AMD: u32 = 0x1002;
pub(super) const INTEL: u32 = 0x8086;

/// A machine with a working CPU driver, whose `/dev` and `/sys` are the sandbox's.
pub(super) struct Machine(pub(super) Sandbox);

impl Machine {
    pub(super) fn new() -> Self {
        let machine = Self(Sandbox::new());
        machine.install("cpu", &computing("cpu"));
        machine.files(&["dev/null", "dev/urandom", "sys/any"]);
        machine
    }

    pub(super) fn install(&self, name: &str, driver: &Build) {
        self.0
            .point(format!("etc/vendors/{name}.icd"), self.0.put(format!("lib{name}.so"), driver));
    }

    pub(super) fn files(&self, names: &[&str]) {
        names.iter().for_each(|name| _ = self.0.write(name, ""));
    }

    /// A card on the PCI bus. With a kernel's driver, it has a render node too.
    pub(super) fn card(&self, bus: u32, vendor: u32, kernel_driver: Option<&str>) {
        self.card_at(&format!("0000:{bus:02x}:00.0"), 127 + bus, vendor, kernel_driver);
    }

    pub(super) fn card_at(
        &self,
        address: &str,
        node: u32,
        vendor: u32,
        kernel_driver: Option<&str>,
    ) {
        let device = format!("bus/pci/devices/{address}");
        self.0.write(format!("sys/{device}/class"), "0x030000\n");
        self.0.write(format!("sys/{device}/vendor"), format!("{vendor:#06x}\n"));
        kernel_driver.inspect(|driver| self.bind(&device, node, driver));
    }

    pub(super) fn bind(&self, device: &str, node: u32, driver: &str) {
        self.0.link(format!("sys/{device}/driver"), format!("../drivers/{driver}"));
        self.0.link(format!("sys/class/drm/renderD{node}/device"), format!("/sys/{device}"));
        self.files(&[&format!("dev/dri/renderD{node}")]);
    }

    pub(super) fn run(&self, script: &str) -> Run {
        let devices = "for name in null urandom; do mount --bind /dev/$name dev/$name; done; mount --rbind dev /dev; mount --bind sys /sys";
        // The doctor would try each of the host's drivers, since no vendor file here names it.
        let hide = "hide_drivers() { for file in /usr/lib/*/{libpocl.so.2,lib{Mesa,Rusticl}OpenCL.so.1,intel-opencl/libigdrcl.so}; do
            [ ! -f $file ] || mount --bind /dev/null $file; done; }; hide_drivers";
        as_root(&self.0, &format!("{hide}\n{devices}\n{script}"))
    }

    /// The report after the lines `first`, which may define the tools that a remedy calls.
    pub(super) fn doctor(&self, first: &str) -> Report {
        Report::of(self.run(&format!("{{ true\n{first}\n}} >&2; clmux doctor --json")))
    }

    /// Requires that after `first` a program sees the GPU, and the doctor has no more to say of it.
    #[track_caller]
    pub(super) fn is_mended_by(&self, first: &str) {
        let report = self.doctor(first);
        assert!(report.faults().is_empty(), "{first}: {:#}", report.0["findings"]);
        assert!(report.0["gpus"].as_array().unwrap().iter().all(|gpu| gpu["offered"] == true));
        assert!(report.column("order", "devices/0")[0].ends_with("-g0"));
        let mut drivers = report.0["drivers"].as_array().unwrap().iter();
        let driver = drivers.find(|it| it["name"] == report.0["order"][0]["driver"]).unwrap();
        stays_healthy(driver, |line| self.doctor(&format!("{first}\n{line}")));
    }

    /// The lines that make it a release of Debian or Ubuntu, with only these packages, each with a file.
    pub(super) fn release(
        &self,
        id: &str,
        version: &str,
        packages: &[(&str, &str)],
    ) -> &'static str {
        self.0.write("os-release", format!("ID={id}\nID_LIKE=debian\nVERSION_ID=\"{version}\"\n"));
        let mut status = String::new();
        for (name, file) in packages {
            status += &format!(
                "Package: {name}\nStatus: install ok installed\nVersion: 1\nArchitecture: all\n\
                 Maintainer: none\nDescription: none\n\n"
            );
            self.0.point(format!("dpkg/info/{name}.list"), self.0.path(file));
        }
        self.0.write("dpkg/status", status);
        "mount --bind os-release /etc/os-release; mount --bind dpkg /var/lib/dpkg"
    }

    pub(super) fn last_line(&self) -> String {
        self.run("clmux doctor").finish().lines().last().unwrap().to_string()
    }
}

/// A driver that has a platform, with a GPU on bus 1, only if the C `condition` holds.
pub(super) fn gpu_if(name: &str, condition: &str) -> Build {
    gpu_or_error(name, condition, "CL_PLATFORM_NOT_FOUND_KHR")
}

pub(super) fn gpu_or_error(name: &str, condition: &str, error: &str) -> Build {
    let hook = format!("ON_LIST_PLATFORMS=if (!({condition})) return {error}");
    computing(name).text("DEVICES", "g").with("BUS=1").with(&hook)
}

/// As rusticl, it has a platform always, and a GPU if `RUSTICL_ENABLE` has `name`.
pub(super) fn rusticl(name: &str) -> Build {
    let hook = format!(
        r#"ON_LIST_DEVICES=if (!strstr(getenv("RUSTICL_ENABLE") ?: "", "{name}")) return CL_DEVICE_NOT_FOUND"#
    );
    computing("rusticl").text("DEVICES", "g").with(&hook)
}

pub(super) fn nvidia_machine(condition: &str) -> Machine {
    nvidia_machine_with(&gpu_if("nvidia", condition))
}

pub(super) fn nvidia_machine_with(driver: &Build) -> Machine {
    let machine = Machine::new();
    machine.card(1, NVIDIA, Some("nvidia"));
    machine.files(&["dev/nvidiactl", "dev/nvidia0", "dev/nvidia-uvm"]);
    machine.0.write("sys/module/nvidia/version", "550.107.02\n");
    let library = machine.0.put("libnvidia-opencl.so.550.107.02", driver);
    machine.0.point("etc/vendors/nvidia.icd", machine.0.link("libnvidia-opencl.so.1", library));
    machine
}

/// The line that lays the sandbox's `over/` over `/usr/lib`.
pub(super) const OVER_LIB: &str =
    "mount -t overlay none -o lowerdir=over:/usr/lib /usr/lib; hide_drivers";
