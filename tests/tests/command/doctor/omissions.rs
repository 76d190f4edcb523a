//! What the doctor says when nothing failed, and yet something is missing.

use clmux_tests::machine::ocl_icd;
use clmux_tests::{Sandbox, driver};

use crate::support::{Report, computing, doctor, shell};

#[test]
fn nvidias_library_without_a_vendor_file_is_found_and_the_remedy_works_in_any_environment() {
    for redirected in [false, true] {
        let sandbox = Sandbox::new();
        sandbox.put("nv idia/libnvidia-opencl.so.1", &computing("H100").text("DEVICES", "g"));
        let in_container = |script: &str| {
            shell(&sandbox, &format!("{script}\nclmux doctor --json"))
                .env_list(
                    "LD_LIBRARY_PATH",
                    ["prefix/lib", "nv idia"].map(|name| sandbox.path(name)),
                )
                .env("OCL_ICD_VENDORS", if redirected { "/nowhere.icd" } else { "" })
        };
        let report = Report::of(in_container(""));
        assert!(!report.is_ok());
        let remedy = report.remedy("no_vendor_file", &["libnvidia-opencl.so.1", "H100-g0"]);
        let mended = Report::of(in_container(&format!("{remedy} >&2")));
        assert!(mended.is_ok() && !mended.faults().contains(&"no_vendor_file"), "{remedy}");
    }
}

#[test]
fn a_variable_that_hides_drivers_is_named_with_them() {
    let sandbox = Sandbox::new();
    sandbox.point("config/OpenCL/vendors/mine.icd", driver("mine").path());
    let report = Report::of(doctor(&sandbox).env("OCL_ICD_VENDORS", sandbox.path("prefix")));
    assert_eq!(report.remedy("hidden_by_variable", &["mine", "pocl"]), "unset OCL_ICD_VENDORS");
    assert_eq!(report.faults(), ["hidden_by_variable"]);
}

#[test]
fn a_variable_that_puts_a_cpu_before_the_gpu_is_noted_unless_the_order_was_chosen() {
    let sandbox = Sandbox::new();
    sandbox.install("fast", &computing("fast").text("DEVICES", "g"));
    let slow = sandbox.put("libslow.so", &computing("slow"));
    let after = |script: &str| {
        let run = shell(&sandbox, &format!("{script}\nclmux doctor --json"));
        Report::of(run.env("OCL_ICD_FILENAMES", &slow))
    };
    let is_noted = |report: &Report| report.column("findings", "code").contains(&"gpu_not_first");

    let report = after("");
    assert_eq!(report.column("order", "driver"), ["slow", "fast"]);
    assert!(report.faults().is_empty());
    let mended = after(report.remedy("gpu_not_first", &["OCL_ICD_FILENAMES", "slow", "fast"]));
    assert_eq!(mended.column("order", "driver"), ["fast", "slow"]);
    assert!(!is_noted(&mended));
    assert!(!is_noted(&after("export CLMUX_DRIVERS=slow,fast")));
    assert!(!is_noted(&after("export CLMUX_DEVICES=cpu")));
}

#[test]
fn the_remedy_for_rusticl_gives_it_a_device() {
    let sandbox = Sandbox::new();
    sandbox.install_real("rusticl");
    let report = Report::of(doctor(&sandbox));
    let remedy = report.remedy("rusticl_not_enabled", &["not set"]);
    let listing = shell(&sandbox, &format!("{remedy}; clinfo -l")).ok();
    assert!(listing.stdout.contains("Device #0"), "{listing}");
}

#[test]
fn bad_settings_and_idle_patterns_are_reported() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &computing("a"));
    sandbox.write("config/OpenCL/clmux.toml", "\n\ndrivers = pocl\n");
    let run = doctor(&sandbox).env("CLMUX_PROBE", "maybe").env("CLMUX_DEVICES", "gpu");
    let report = Report::of(run.env("CLMUX_DRIVERS", "a,zz"));
    assert!(!report.is_ok());
    report.remedy("bad_setting", &["clmux.toml, line 3"]);
    assert_eq!(report.remedy("bad_setting", &["maybe"]), "unset CLMUX_PROBE");
    report.remedy("no_match", &["`gpu`", "a-c0"]);
    report.remedy("no_match", &["`zz`", "are: a"]);
}

#[test]
fn a_choice_by_rank_without_a_launcher_is_a_note() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &computing("a").text("DEVICES", "gg"));
    let run = doctor(&sandbox).env("CLMUX_DEVICES", "gpu:rank");
    assert_eq!(Report::of(run.clone()).finding("no_rank", &["gpu:rank"])["severity"], "note");
    let report = Report::of(run.env("LOCAL_RANK", "1"));
    assert!(!report.column("findings", "code").contains(&"no_rank"));
    assert_eq!(report.column("order", "devices/0"), ["a-g1"]);
}

#[test]
fn a_loader_that_shadows_ours_is_named() {
    let sandbox = Sandbox::new();
    let other = sandbox.link("cuda/libOpenCL.so.1", ocl_icd());
    let shadowed = |script: &str| {
        shell(&sandbox, &format!("{script}\nclmux doctor --json"))
            .env_list("LD_LIBRARY_PATH", ["cuda", "prefix/lib"].map(|name| sandbox.path(name)))
    };
    let report = Report::of(shadowed(""));
    let remedy = report.remedy("shadowed", &[other.to_str().unwrap(), "ocl-icd"]);
    assert_eq!(Report::of(shadowed(remedy)).column("loaders", "name")[0], "clmux");
}

#[test]
fn under_another_loader_the_doctor_says_what_that_one_misses() {
    let sandbox = Sandbox::new();
    sandbox.point("config/OpenCL/vendors/mine.icd", computing("mine").path());
    let other = sandbox.link("other/libOpenCL.so.1", ocl_icd());
    let report = Report::of(doctor(&sandbox).on_loader(&other));
    assert!(report.is_ok());
    assert_eq!(report.remedy("other_loader", &["ocl-icd", "finds none"]), "clmux run -- clinfo");
}

#[test]
fn what_kills_the_loader_in_use_is_a_fault_with_a_remedy_that_reaches_that_loader() {
    let whole = std::fs::read(driver("bad").path()).unwrap();
    let crashing = std::fs::read(driver("bad").with("ON_LOAD=abort()").path()).unwrap();
    for (bytes, faults) in [
        (&whole[..5000], &["driver_refused", "other_loader"][..]),
        (&crashing, &["driver_refused"]),
    ] {
        let sandbox = Sandbox::new();
        sandbox.install("a", &computing("a"));
        sandbox.point("vendors/bad.icd", sandbox.write("libbad.so", bytes));
        let other = sandbox.link("other/libOpenCL.so.1", ocl_icd());
        let report = Report::of(doctor(&sandbox).on_loader(&other));
        assert_eq!(report.faults(), faults);
        assert!(!sandbox.list().on_loader(&other).finish().status.success());
        shell(&sandbox, report.remedy("driver_refused", &["bad.icd"])).ok();
        sandbox.list().on_loader(&other).prints(&["a"]);
    }
}

#[test]
fn a_driver_behind_a_broken_namesake_is_not_said_to_lack_a_vendor_file() {
    let sandbox = Sandbox::new();
    sandbox.point("config/OpenCL/vendors/pocl.icd", "/gone.so");
    sandbox.install_real("pocl");
    let report = Report::of(doctor(&sandbox));
    assert!(!report.column("findings", "code").contains(&"no_vendor_file"));
    shell(&sandbox, report.remedy("driver_refused", &["gone.so"])).ok();
    assert!(sandbox.list().unchecked().ok().stdout.contains("Portable"));
}
