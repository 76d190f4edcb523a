//! GPUs that no platform offers. The hardware, the drivers and the tools that mend them are mocks.

use std::fs;

use clmux_tests::{Build, Run, Sandbox};

use crate::support::{POWERLESS, Report, as_root, computing};

const NVIDIA: u32 = 0x10DE;
const AMD: u32 = 0x1002;
const INTEL: u32 = 0x8086;

/// A machine with a working CPU driver, whose `/dev` and `/sys` are the sandbox's.
struct Machine(Sandbox);

impl Machine {
    fn new() -> Self {
        let machine = Self(Sandbox::new());
        machine.install("cpu", &computing("cpu"));
        machine.files(&["dev/null", "dev/urandom", "sys/any"]);
        machine
    }

    fn install(&self, name: &str, driver: &Build) {
        self.0
            .point(format!("etc/vendors/{name}.icd"), self.0.put(format!("lib{name}.so"), driver));
    }

    fn files(&self, names: &[&str]) {
        names.iter().for_each(|name| _ = self.0.write(name, ""));
    }

    /// A card on the PCI bus. With a kernel's driver, it has a render node too.
    fn card(&self, bus: u32, vendor: u32, kernel_driver: Option<&str>) {
        let device = format!("bus/pci/devices/0000:{bus:02x}:00.0");
        self.0.write(format!("sys/{device}/class"), "0x030000\n");
        self.0.write(format!("sys/{device}/vendor"), format!("{vendor:#06x}\n"));
        kernel_driver.inspect(|driver| self.bind(&device, 127 + bus, driver));
    }

    fn bind(&self, device: &str, node: u32, driver: &str) {
        self.0.link(format!("sys/{device}/driver"), format!("../drivers/{driver}"));
        self.0.link(format!("sys/class/drm/renderD{node}/device"), format!("/sys/{device}"));
        self.files(&[&format!("dev/dri/renderD{node}")]);
    }

    fn run(&self, script: &str) -> Run {
        let devices = "for name in null urandom; do mount --bind /dev/$name dev/$name; done; mount --rbind dev /dev; mount --bind sys /sys";
        as_root(&self.0, &format!("{devices}\n{script}"))
    }

    /// The report after the lines `first`, which may define the tools that a remedy calls.
    fn doctor(&self, first: &str) -> Report {
        Report::of(self.run(&format!("{{ true\n{first}\n}} >&2; clmux doctor --json")))
    }

    /// Requires that after `first` a program sees the GPU, and the doctor has no more to say of it.
    #[track_caller]
    fn is_mended_by(&self, first: &str) {
        let report = self.doctor(first);
        assert!(report.faults().is_empty(), "{first}: {:#}", report.0["findings"]);
        assert!(report.0["gpus"].as_array().unwrap().iter().all(|gpu| gpu["offered"] == true));
        assert!(report.column("order", "devices/0")[0].ends_with("-g0"));
    }

    fn last_line(&self) -> String {
        self.run("clmux doctor").finish().lines().last().unwrap().to_string()
    }
}

/// A driver that has a platform, with a GPU on bus 1, only if the C `condition` holds.
fn gpu_if(name: &str, condition: &str) -> Build {
    gpu_or_error(name, condition, "CL_PLATFORM_NOT_FOUND_KHR")
}

fn gpu_or_error(name: &str, condition: &str, error: &str) -> Build {
    let hook = format!("ON_LIST_PLATFORMS=if (!({condition})) return {error}");
    computing(name).text("DEVICES", "g").with("BUS=1").with(&hook)
}

/// As rusticl, it has a platform always, and a GPU if `RUSTICL_ENABLE` has `name`.
fn rusticl(name: &str) -> Build {
    let hook = format!(
        r#"ON_LIST_DEVICES=if (!strstr(getenv("RUSTICL_ENABLE") ?: "", "{name}")) return CL_DEVICE_NOT_FOUND"#
    );
    computing("rusticl").text("DEVICES", "g").with(&hook)
}

fn nvidia_machine(condition: &str) -> Machine {
    nvidia_machine_with(&gpu_if("nvidia", condition))
}

fn nvidia_machine_with(driver: &Build) -> Machine {
    let machine = Machine::new();
    machine.card(1, NVIDIA, Some("nvidia"));
    machine.files(&["dev/nvidiactl", "dev/nvidia0", "dev/nvidia-uvm"]);
    machine.0.write("sys/module/nvidia/version", "550.107.02\n");
    let library = machine.0.put("libnvidia-opencl.so.550.107.02", driver);
    machine.0.point("etc/vendors/nvidia.icd", machine.0.link("libnvidia-opencl.so.1", library));
    machine
}

#[test]
fn a_driver_without_its_hardware_and_a_servers_console_are_no_fault() {
    let machine = Machine::new();
    machine.install("nvidia", &gpu_if("nvidia", "0"));
    machine.card(1, 0x1A03, Some("ast"));
    assert_eq!(machine.last_line(), "1 device ran the kernel; no faults.");
}

#[test]
#[ignore = "needs setfacl; run by `cargo xtask test --all`"]
fn nvidia_uvm_that_is_missing_or_unreadable_is_named() {
    let machine = nvidia_machine(r#"!access("/dev/nvidia-uvm", W_OK)"#);
    machine.is_mended_by("");
    fs::remove_file(machine.0.path("dev/nvidia-uvm")).unwrap();
    let report = machine.doctor("");
    let remedy =
        report.remedy("gpu_not_offered", &["NVIDIA GPU at 0000:01:00.0", "/dev/nvidia-uvm"]);
    machine.is_mended_by(&format!(
        "nvidia-modprobe() {{ [ $1 = -u ] && touch /dev/nvidia-uvm; }}; {remedy}"
    ));

    let powerless =
        |first: &str| Report::of(machine.run(&format!("{first}; {POWERLESS} clmux doctor --json")));
    let report = powerless("chmod 0 /dev/nvidia-uvm");
    assert_eq!(report.faults(), ["no_permission"]);
    // The test's one user owns the file, so the entry for the owner stands for that user's.
    let remedy = report.remedy("no_permission", &["/dev/nvidia-uvm"]).replace("u:$(id -u):", "u::");
    assert!(powerless(&remedy).column("order", "driver").contains(&"nvidia"));
}

#[test]
fn an_nvidia_module_of_another_version_than_the_library_is_named() {
    for error in ["CL_PLATFORM_NOT_FOUND_KHR", "CL_OUT_OF_RESOURCES"] {
        let condition = r#"fgetc(fopen("/sys/module/nvidia/version", "r")) == '5'"#;
        let machine = nvidia_machine_with(&gpu_or_error("nvidia", condition, error));
        machine.0.write("sys/module/nvidia/version", "470.256.02\n");
        let report = machine.doctor("");
        let remedy = report.remedy("gpu_not_offered", &["470.256.02", "550.107.02"]);
        machine.is_mended_by(&format!(
            "reboot() {{ echo 550.107.02 > /sys/module/nvidia/version; }}; {remedy}"
        ));
    }
}

#[test]
fn a_variable_that_hides_the_gpu_is_named_whatever_the_driver_answers() {
    for (error, code) in [
        ("CL_PLATFORM_NOT_FOUND_KHR", "devices_hidden"),
        // NVIDIA's driver 580 answers this.
        ("CL_DEVICE_NOT_FOUND", "devices_hidden"),
        ("CL_OUT_OF_RESOURCES", "driver_refused"),
    ] {
        let driver = gpu_or_error("nvidia", r#"!getenv("CUDA_VISIBLE_DEVICES")"#, error);
        let machine = nvidia_machine_with(&driver);
        let hiding = "export CUDA_VISIBLE_DEVICES= POCL_DEVICES=any";
        let report = machine.doctor(hiding);
        assert_eq!(report.faults(), [code]);
        let remedy = report.remedy(code, &["1 device of nvidia"]);
        assert_eq!(remedy, "unset CUDA_VISIBLE_DEVICES");
        machine.is_mended_by(&format!("{hiding}; {remedy}"));
    }
}

#[test]
fn a_gpu_that_is_left_out_on_purpose_is_no_fault_but_is_counted() {
    let machine = nvidia_machine("1");
    machine.run("clmux disable nvidia").ok();
    assert_eq!(machine.last_line(), "1 device ran the kernel; 1 GPU that no platform offers.");
    machine.is_mended_by(machine.doctor("").remedy("gpu_not_offered", &["nvidia is disabled"]));

    // A container that was given one GPU sees its host's others on the bus.
    (2..4).for_each(|bus| machine.card(bus, NVIDIA, Some("nvidia")));
    machine.card(4, AMD, Some("vfio-pci"));
    let report = machine.doctor("");
    report.finding("gpu_not_offered", &["GPUs at 0000:02:00.0, 0000:03:00.0"]);
    report.finding("gpu_not_offered", &["AMD", "virtual machine"]);
    assert_eq!(machine.last_line(), "2 devices ran the kernel; 3 GPUs that no platform offers.");
}

#[test]
fn a_gpu_without_a_kernel_driver_or_a_device_file_is_named() {
    let machine = Machine::new();
    machine.card(1, AMD, None);
    machine.install("amdocl64", &gpu_if("amd", r#"!access("/dev/kfd", F_OK)"#));
    let report = machine.doctor("");
    assert_eq!(report.remedy("gpu_not_offered", &["no driver of the kernel"]), "modprobe amdgpu");

    machine.card(1, AMD, Some("amdgpu"));
    for file in ["dev/dri/renderD128", "dev/kfd"] {
        _ = fs::remove_file(machine.0.path(file));
        let report = machine.doctor("");
        let advice =
            report.finding("gpu_not_offered", &[file, "missing"])["advice"].as_str().unwrap();
        assert!(advice.contains(&format!("--device /{file}")), "{advice}");
        machine.files(&[file]);
    }
    machine.is_mended_by("");
}

#[test]
fn rusticl_is_given_the_name_for_this_gpu() {
    for (kernel_driver, name) in [("amdgpu", "radeonsi"), ("asahi", "asahi")] {
        let machine = Machine::new();
        if name == "asahi" {
            machine.bind("devices/platform/soc/gpu", 128, kernel_driver);
        } else {
            machine.card(1, AMD, Some(kernel_driver));
        }
        machine.install("rusticl", &rusticl(name));
        let wrong = "export RUSTICL_ENABLE=iris";
        let report = machine.doctor(wrong);
        assert_eq!(report.faults(), ["rusticl_not_enabled"]);
        machine
            .is_mended_by(&format!("{wrong}; {}", report.remedy("rusticl_not_enabled", &[name])));
    }
}

#[test]
fn the_package_that_is_named_exists_and_is_not_installed() {
    let machine = Machine::new();
    machine.card(1, INTEL, Some("i915"));
    let on = |version: &str| {
        machine.0.write("os-release", format!("ID=debian\nVERSION_ID=\"{version}\"\n"));
        machine.0.room_for("no-packages/any");
        machine.doctor(
            "mount --bind os-release /etc/os-release; mount --bind no-packages /var/lib/dpkg",
        )
    };
    let words = ["Intel GPU", "no driver for it"];
    assert_eq!(on("13").remedy("gpu_not_offered", &words), "apt install mesa-opencl-icd");
    let report = on("12");
    let remedy = report.remedy("gpu_not_offered", &words);
    assert_eq!(remedy, "apt install intel-opencl-icd");
    // On this machine the package is there, so what is missing is its vendor file.
    assert!(machine.doctor("").remedy("gpu_not_offered", &words).contains("--reinstall"));

    machine.0.put("libintel.so", &gpu_if("intel", r#"!access("/dev/new", F_OK)"#));
    let apt = "apt() { echo $PWD/libintel.so > /etc/OpenCL/vendors/intel.icd; touch /dev/new; }";
    machine.is_mended_by(&format!("{apt}; {remedy}"));
    fs::remove_file(machine.0.path("dev/new")).unwrap();
    machine.install("rusticl", &rusticl("none"));
    let report = on("12");
    let finding = report.finding("gpu_not_offered", &["intel and rusticl", "not take it"]);
    assert!(finding["command"].is_null() && !machine.last_line().contains("no faults"));
}

#[test]
fn the_gpu_of_wsl2_is_missed_until_a_platform_offers_one() {
    let machine = Machine::new();
    machine.files(&["dev/dxg"]);
    assert!(machine.doctor("").remedy("gpu_not_offered", &[]).ends_with(" intel-opencl-icd"));
    machine.install("intel", &gpu_if("intel", "1").with("VENDOR=0x8086"));
    machine.is_mended_by("");
}

#[test]
fn a_gpu_that_two_drivers_offer_is_a_note_that_names_both() {
    let machine = Machine::new();
    machine.card(1, AMD, Some("amdgpu"));
    machine.install("amdocl64", &gpu_if("amd", "1"));
    machine.install("rusticl", &gpu_if("mesa", "1"));
    let report = machine.doctor("");
    let remedy = report
        .remedy("offered_twice", &["0000:01:00.0", "amd-g0 by amdocl64", "mesa-g0 by rusticl"]);
    assert!(report.faults().is_empty());
    assert_eq!(machine.doctor(remedy).column("order", "driver"), ["amdocl64", "cpu"]);
}
