//! Arm boards. Their device files and libraries are mocks.

use clmux_tests::library;

use super::machine::*;
use crate::support::computing;

#[test]
fn the_makers_library_is_asked_for_and_then_found_without_a_vendor_file() {
    for (gpu, device_file, library) in [
        ("Mali", "dev/mali0", "over/arm-linux-gnu/libmali-x11/libmali-valhall-g610-g6p0.so"),
        ("Adreno", "dev/kgsl-3d0", "over/libOpenCL_adreno.so.1"),
        ("Vivante", "dev/galcore", "over/libVivanteOpenCL.so"),
        ("PowerVR", "", "over/libPVROCL.so.1"),
    ] {
        let machine = Machine::new();
        match device_file {
            "" => machine.bind("devices/platform/gpu", 128, "pvrsrvkm"),
            file => machine.files(&[file]),
        }
        let report = machine.doctor("export CLMUX_DRIVERS='!cpu'");
        assert_eq!(report.faults(), ["gpu_not_offered"]);
        report.finding("gpu_not_offered", &[gpu, "no driver for it"]);

        machine.0.put(library, &computing("board").text("DEVICES", "g"));
        let report = machine.doctor(OVER_LIB);
        assert_eq!(report.faults(), ["no_vendor_file"]);
        machine.doctor(&format!("{OVER_LIB}; {}", report.remedy("no_vendor_file", &["board-g0"])));
        machine.is_mended_by(OVER_LIB);
    }
}

#[test]
fn of_several_builds_the_one_that_has_a_device_is_named() {
    let machine = Machine::new();
    machine.files(&["dev/mali0"]);
    machine.0.put("over/libmali-g710.so", &gpu_if("other", "0"));
    machine.doctor(OVER_LIB).finding("gpu_not_offered", &["Mali", "gives no device either"]);
    machine.0.put("over/libmali-g52.so", &computing("mali").text("DEVICES", "g"));
    assert!(machine.doctor(OVER_LIB).remedy("no_vendor_file", &[]).ends_with("libmali-g52.so"));
}

#[test]
fn a_library_that_is_no_icd_becomes_the_back_end() {
    let machine = Machine::new();
    machine.files(&["dev/mali0"]);
    machine.0.put("over/libmali-g710.so", &gpu_if("other", "0").with("PLAIN"));
    let report = machine.doctor(OVER_LIB);
    assert!(report.finding("no_vendor_file", &["no devices"])["command"].is_null());
    machine.0.put("over/libmali-g52.so", &computing("mali").text("DEVICES", "g").with("PLAIN"));
    let remedy = machine.doctor(OVER_LIB).remedy("no_vendor_file", &["mali-g0"]).to_owned();
    let report = machine.doctor(&format!("{OVER_LIB}; {remedy}"));
    assert!(report.faults().is_empty() && report.column("order", "devices/0") == ["mali-g0"]);
}

#[test]
fn a_library_with_a_like_name_and_no_opencl_is_not_called_a_driver() {
    let machine = Machine::new();
    // The first is an on-screen keyboard's, and must not even be loaded.
    let keyboard = library("__attribute__((constructor)) void start(void) { __builtin_trap(); }");
    machine.0.put("over/libmaliit-plugins.so.2", &keyboard);
    machine.0.put("over/libMali.so", &library("void glFlush(void) {}"));
    assert_eq!(machine.doctor(OVER_LIB).column("findings", "code"), [""; 0]);
}
