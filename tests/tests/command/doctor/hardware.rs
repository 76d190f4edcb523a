//! GPUs that no platform offers. The hardware, the drivers and the tools that mend them are mocks.

use std::fs;

use serde_json::json;

use super::machine::*;
use crate::support::{POWERLESS, Report, computing};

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

    let plain = machine.0.put("libplain.so", &computing("plain").with("PLAIN"));
    let report = machine.doctor(&format!("export CLMUX_BACKEND={}", plain.display()));
    assert_eq!(report.remedy("gpu_not_offered", &["place of nvidia"]), "unset CLMUX_BACKEND");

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
    let on = |version| machine.doctor(machine.release("debian", version, &[]));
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

#[test]
fn the_module_that_is_named_is_the_one_that_takes_the_gpu() {
    let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap();
    let aliases = "alias pci:v00008086d0000A780sv*sd*bc03sc*i* i915\n\
                   alias pci:v00008086d0000ABCDsv*sd*bc03sc*i* xe\n\
                   alias pci:v00001002d00006779sv*sd*bc*sc*i* radeon\n";
    for (vendor, device, lists_modules, line) in [
        (INTEL, 0xA780, false, json!("modprobe i915")),
        (INTEL, 0xE20B, false, json!("modprobe xe")),
        (INTEL, 0xABCD, true, json!("modprobe xe")),
        (AMD, 0x6779, true, json!("modprobe radeon")),
        // The kernel is older than the GPU.
        (INTEL, 0xE20B, true, json!(null)),
    ] {
        let machine = Machine::new();
        machine.card(1, vendor, None);
        let card = "sys/bus/pci/devices/0000:01:00.0";
        machine.0.write(format!("{card}/device"), format!("{device:#06x}\n"));
        machine.0.write(format!("over/modules/{}/modules.alias", release.trim()), aliases);
        if lists_modules {
            let alias = format!("pci:v{vendor:08X}d{device:08X}sv00001043sd00008694bc03sc00i00\n");
            machine.0.write(format!("{card}/modalias"), alias);
        }
        let report = machine.doctor(OVER_LIB);
        assert_eq!(report.finding("gpu_not_offered", &["of the kernel"])["command"], line);
    }
}

#[test]
fn nvidias_library_comes_from_the_series_of_its_module() {
    let machine = nvidia_machine("1");
    fs::remove_file(machine.0.path("etc/vendors/nvidia.icd")).unwrap();
    for (id, module, library) in [
        ("ubuntu", "nvidia-dkms-550", "libnvidia-compute-550"),
        ("ubuntu", "linux-modules-nvidia-550-server-generic", "libnvidia-compute-550-server"),
        ("debian", "nvidia-kernel-dkms", "nvidia-opencl-icd"),
        ("debian", "nvidia-tesla-kernel-dkms", "nvidia-tesla-opencl-icd"),
    ] {
        let report = machine.doctor(machine.release(id, "1", &[(module, "module")]));
        assert_eq!(report.remedy("gpu_not_offered", &[]), format!("apt install {library}"));
    }
}

#[test]
fn a_domain_that_the_driver_does_not_give_is_taken_from_the_bus_or_stays_unknown() {
    let machine = Machine::new();
    machine.files(&["dev/kfd"]);
    let add_card = |domain: u32| {
        machine.card_at(&format!("{domain:04x}:02:03.1"), 128 + domain, AMD, Some("amdgpu"));
    };
    let install = |devices| {
        let driver = computing("amd").text("DEVICES", devices).with("VENDOR=0x1002");
        let driver = driver.text("IDENTIFIED_BY", "cl_amd_device_attribute_query");
        machine.install("amdocl64", &driver.with("BUS=2").with("BUS_STEP=0"));
    };
    let chosen = |address| {
        let line = format!("CLMUX_DEVICES=pci:{address} clinfo -l | grep -c amd-g || true");
        machine.run(&line).ok().stdout
    };
    add_card(1);
    install("g");
    assert_eq!(
        machine.doctor("").column("drivers", "platforms/0/devices/0/pci")[0],
        "0001:02:03.1"
    );
    assert_eq!([chosen("0001:02:03.1"), chosen("0000:02:03.1")], ["1\n", "0\n"]);

    add_card(0);
    let report = machine.doctor("");
    report.finding("gpu_not_offered", &["1 of the AMD GPUs", "does not say which"]);
    assert_eq!(report.0["gpus"][0]["guessed"], true);
    install("gg");
    machine.is_mended_by("");
    assert_eq!([chosen("0001:02:03.1"), chosen("0000:02:03.1")], ["0\n", "0\n"]);
}

#[test]
fn a_locked_file_is_a_fault_only_if_it_keeps_a_gpu_from_being_offered() {
    let machine = nvidia_machine("1");
    let locked = |files: &str| {
        Report::of(machine.run(&format!("chmod 0 {files}; {POWERLESS} clmux doctor --json")))
    };
    assert_eq!(locked("/dev/dri/renderD128").0["findings"], json!([]));
    // A batch system locks the GPUs of other jobs.
    machine.card(2, NVIDIA, Some("nvidia"));
    machine.files(&["dev/nvidia1"]);
    let report = locked("/dev/nvidia1");
    assert!(report.faults().is_empty());
    report.finding("gpu_not_offered", &["0000:02:00.0", "may not use /dev/nvidia1"]);

    machine.card(3, INTEL, Some("i915"));
    let report = locked("/dev/dri/renderD130");
    assert_eq!(report.faults(), ["no_permission"]);
    report.remedy("no_permission", &["renderD130"]);
}

#[test]
fn a_disabled_driver_is_not_blamed_for_the_files_that_it_would_make() {
    let machine = nvidia_machine("1");
    fs::remove_file(machine.0.path("dev/nvidia-uvm")).unwrap();
    machine.is_mended_by("");
}
