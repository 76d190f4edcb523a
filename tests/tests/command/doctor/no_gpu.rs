//! Drivers that load, and give no GPU or cannot build a kernel. All are mocks.

use clmux_tests::{Build, library};

use super::machine::*;
use crate::support::computing;

fn amd_machine(driver: &Build) -> Machine {
    let machine = Machine::new();
    machine.card(1, AMD, Some("amdgpu"));
    machine.files(&["dev/kfd"]);
    machine.install("amdocl64", &driver.clone().flag("-Wl,-rpath,$ORIGIN/rocm"));
    machine
}

/// The first is one that the driver can do without.
const OPENS_ITS_COMPILER: &str =
    r#"(dlopen("libprofiler.so", RTLD_NOW), dlopen("libamd_comgr.so", RTLD_NOW))"#;

fn terminal_library(source: &str) -> Build {
    library(source).flag("-Wl,-soname,libtinfo.so.4")
}

fn compiler() -> Build {
    let needed = terminal_library("int terminal;").path();
    library("extern int terminal; int *used = &terminal;").flag(needed)
}

#[test]
fn a_library_that_the_driver_fails_to_open_is_named_and_no_other_driver_is_advised() {
    let machine = amd_machine(&gpu_if("amd", OPENS_ITS_COMPILER));
    let remedy = |words: &[&str]| {
        let report = machine.doctor("");
        assert_eq!(report.column("findings", "code"), ["library_not_opened"]);
        report.finding("library_not_opened", words)["command"].as_str().unwrap_or("").to_owned()
    };
    assert_eq!(remedy(&["libamd_comgr.so, which is missing"]), "apt-file search libamd_comgr.so");
    machine.0.put("rocm/libamd_comgr.so", &compiler());
    assert_eq!(remedy(&["comgr.so, which needs libtinfo.so.4"]), "apt-file search libtinfo.so.4");

    let wrong = machine.0.put("prefix/lib/libtinfo.so.4", &terminal_library("int other;"));
    assert_eq!(remedy(&["comgr.so: undefined symbol: terminal"]), "");
    std::fs::remove_file(wrong).unwrap();
    machine.0.put("lib/libtinfo.so.4", &terminal_library("int terminal;"));
    machine.is_mended_by(&remedy(&["needs libtinfo.so.4"]));
}

#[test]
fn a_broken_driver_is_no_fault_without_its_hardware() {
    let machine = Machine::new();
    machine.install("amdocl64", &gpu_if("amd", OPENS_ITS_COMPILER));
    assert_eq!(machine.last_line(), "1 device ran the kernel; no faults.");
}

#[test]
fn the_only_driver_of_a_gpu_is_mended_or_updated_and_never_disabled_if_its_kernel_fails() {
    let hook = format!("ON_CONTEXT=if (!{OPENS_ITS_COMPILER}) return *error = -6, NULL");
    let gpu = computing("amd").text("DEVICES", "g").with("BUS=1");
    let machine = amd_machine(&gpu.clone().with(&hook));
    machine.0.put("rocm/libamd_comgr.so", &compiler());
    machine.0.put("lib/libtinfo.so.4", &terminal_library("int terminal;"));
    machine.is_mended_by(machine.doctor("").remedy("kernel_failed", &["needs libtinfo.so.4"]));

    machine.install("amdocl64", &gpu.clone().with("WRONG"));
    assert!(machine.doctor("").finding("kernel_failed", &[])["command"].is_null());
    let packaged = machine.release("debian", "12", &[("rocm-opencl", "libamdocl64.so")]);
    let report = machine.doctor(packaged);
    assert_eq!(report.remedy("kernel_failed", &[]), "apt install --only-upgrade rocm-opencl");

    machine.install("rusticl", &gpu);
    let report = machine.doctor(machine.doctor("").remedy("kernel_failed", &[]));
    assert_eq!(report.column("order", "driver"), ["rusticl", "cpu"]);
}

#[test]
fn the_driver_that_is_installed_is_updated_before_another_is_tried() {
    let machine = amd_machine(&gpu_if("amd", r#"!access("/dev/updated", F_OK)"#));
    let packaged = machine.release("debian", "12", &[("rocm-opencl", "libamdocl64.so")]);
    let report = machine.doctor(packaged);
    let remedy = report.remedy("gpu_not_offered", &["amdocl64 loads, and does not take it"]);
    assert_eq!(remedy, "apt install --only-upgrade rocm-opencl");
    assert!(report.column("findings", "advice")[0].contains("does not help, try another"));
    machine.is_mended_by(&format!("apt() {{ touch /dev/updated; }}; {remedy}"));
}

#[test]
fn intels_driver_that_is_older_than_the_kernel_gets_its_workaround() {
    let machine = Machine::new();
    machine.card(1, INTEL, Some("i915"));
    let condition = r#"getenv("NEOReadDebugKeys") && getenv("OverrideGpuAddressSpace")"#;
    machine.install("intel", &gpu_if("intel", condition));
    machine.is_mended_by(machine.doctor("").remedy("gpu_not_offered", &["older than the kernel"]));
}

#[test]
fn a_broken_library_that_the_driver_may_not_need_hides_no_other_cause() {
    let machine = amd_machine(&gpu_if("amd", &format!("{OPENS_ITS_COMPILER} && 0")));
    machine.0.put("rocm/libprofiler.so", &compiler());
    machine.doctor("").finding("library_not_opened", &["libamd_comgr.so, which is missing"]);
    machine.0.put("rocm/libamd_comgr.so", &library("int whole;"));
    let report = machine.doctor("");
    let advice = &report.finding("library_not_opened", &["libprofiler.so"])["advice"];
    assert!(advice.as_str().unwrap().contains("update the driver"));
}
