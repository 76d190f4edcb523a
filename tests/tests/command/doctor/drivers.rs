//! What the doctor says of drivers, devices and layers.

use std::fs;
use std::process::Stdio;

use clmux_tests::{Sandbox, driver, layer, library};

use crate::support::{Report, clmux, computing, doctor, eventually, shell, stays_healthy};

#[test]
#[ignore = "needs Intel's driver; run by `cargo xtask test --all`"]
fn real_drivers_run_the_kernel_and_fit_one_screen() {
    let sandbox = Sandbox::new();
    ["pocl", "rusticl", "mesa", "intel"].into_iter().for_each(|name| sandbox.install_real(name));
    let outcome = clmux(&sandbox, &["doctor"]).env("CLMUX_PROBE_TIMEOUT", "200").ok();
    assert!(outcome.stdout.ends_with("1 device ran the kernel; no faults.\n"), "{outcome}");
    assert!(outcome.stdout.contains("export RUSTICL_ENABLE="), "{outcome}");
    assert!(outcome.lines().len() <= 40 && !outcome.stdout.contains('\x1b'), "{outcome}");
}

#[test]
fn colour_is_for_a_terminal_that_has_not_declined_it() {
    let sandbox = Sandbox::new();
    let run = shell(&sandbox, "script -qc 'clmux doctor' /dev/null").env("TERM", "xterm");
    assert!(run.clone().finish().stdout.contains("\x1b[1mLoader"));
    assert!(run.env("NO_COLOR", "1").finish().stdout.contains("\rLoader"));
}

#[test]
#[ignore = "needs ocloc; run by `cargo xtask test --all`"]
fn the_report_has_the_settings_places_and_order_that_programs_get() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &computing("a"));
    sandbox.install("b", &computing("b").text("DEVICES", "gg").with("ICD2"));
    sandbox.install("c", &driver("c").with("ON_LOAD=abort()"));
    let file = sandbox.write("config/OpenCL/clmux.toml", "\ndrivers = '!c'\n");
    let report = Report::of(doctor(&sandbox).env("CLMUX_DEVICES", "!gpu:0"));

    assert_eq!((report.0["version"].as_u64(), report.faults()), (Some(1), vec![]));
    assert_eq!(report.column("loaders", "path")[0], sandbox.loader().to_str().unwrap());
    assert_eq!(
        report.column("settings", "origin")[..2],
        [&format!("{}, line 2", file.display()), "the environment"]
    );
    assert!(report.column("places", "folder").contains(&sandbox.path("vendors").to_str().unwrap()));
    assert_eq!(report.column("drivers", "refusal/code"), ["-", "-", "left_out"]);
    assert_eq!(
        report.column("drivers", "platforms/0/devices/0/kernel/result"),
        ["ran", "left_out", "-"]
    );
    assert_eq!(report.column("order", "devices/0"), ["b-g1", "a-c0"]);
    assert!(report.0["drivers"][0]["load_ms"].as_f64().unwrap() > 0.0);
    assert_eq!(report.0["offline_compiler"]["available"], true);
    sandbox.list().env("CLMUX_DEVICES", "!gpu:0").prints(&report.column("order", "platform"));
}

#[test]
fn drivers_that_crash_exit_or_hang_are_named_and_the_remedies_work() {
    let sandbox = Sandbox::new();
    sandbox.install(
        "-it's $(bad)",
        &driver("x").with(r#"ON_LOAD=fputs("no luck\n", stderr); abort()"#),
    );
    sandbox.install("exits", &driver("x").with("ON_LIST_PLATFORMS=exit(0)"));
    sandbox.install(
        "hangs",
        &driver("x").with(r#"ON_LIST_DEVICES=for (;;) SAY("busy"), usleep(1000)"#),
    );
    sandbox.install(
        "noisy",
        &computing("noisy").with(r#"ON_LOAD=printf("{"); fflush(stdout); close(1)"#),
    );
    let report = Report::of(doctor(&sandbox).env("CLMUX_PROBE_TIMEOUT", "4"));
    assert!(report.is_ok());
    assert_eq!(report.column("order", "driver"), ["noisy"]);
    for words in
        [["it's", "SIGABRT", "no luck"], ["exits", "exited", "0"], ["hangs", "no answer", "4000"]]
    {
        shell(&sandbox, report.remedy("driver_refused", &words)).ok();
    }
    assert!(Report::of(doctor(&sandbox)).faults().is_empty());
}

#[test]
fn no_process_outlives_the_doctor_even_if_that_is_killed() {
    for killed in [false, true] {
        let sandbox = Sandbox::new();
        let spawn = r#"ON_LOAD=fork(); FILE *f = fopen("pids", "a"); fprintf(f, "%d\n", getpid()); fclose(f); for (;;) pause()"#;
        sandbox.install("stuck", &driver("stuck").with(spawn));
        let run = clmux(&sandbox, &["doctor"])
            .env("CLMUX_PROBE_TIMEOUT", if killed { "999" } else { "3" });
        let mut child = run.command().stdout(Stdio::null()).spawn().unwrap();
        let pids = || fs::read_to_string(sandbox.path("pids")).unwrap_or_default();
        eventually(|| pids().lines().count() == 2);
        if killed {
            child.kill().unwrap();
        }
        child.wait().unwrap();
        let lives = |pid: &str| {
            fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z"))
        };
        eventually(|| !pids().lines().any(lives));
    }
}

#[test]
fn two_drivers_that_work_only_apart_are_named_whenever_they_clash() {
    for hook in ["ON_LOAD", "ON_CONTEXT"] {
        let sandbox = Sandbox::new();
        let jealous = format!(r#"{hook}=if (getenv("TAKEN")) abort(); setenv("TAKEN", "1", 1)"#);
        for name in ["a", "c"] {
            sandbox.install(name, &computing(name));
        }
        for name in ["b", "d"] {
            sandbox.install(name, &computing(name).with(&jealous));
        }
        let report = Report::of(doctor(&sandbox));
        assert_eq!(report.faults(), ["clash"]);
        shell(&sandbox, report.remedy("clash", &["b and d work only apart", "SIGABRT"])).ok();
        sandbox.list().prints(&report.column("order", "platform"));
    }
}

#[test]
fn a_wrong_result_or_a_crash_on_one_device_fails_that_device_alone() {
    let sandbox = Sandbox::new();
    sandbox.install("wrong", &computing("wrong").with("WRONG"));
    let report = Report::of(doctor(&sandbox));
    assert!(!report.is_ok());
    assert!(report.finding("kernel_failed", &["wrong-c0", "wrong result"])["command"].is_null());

    let crash = "ON_CONTEXT=if (devices[0]->type == CL_DEVICE_TYPE_GPU) raise(SIGKILL)";
    sandbox.install("mixed", &computing("mixed").text("DEVICES", "gc").with(crash));
    let report = Report::of(doctor(&sandbox));
    assert!(report.is_ok());
    assert_eq!(report.faults(), ["kernel_failed"; 2]);
    report.finding("kernel_failed", &["mixed-g0", "SIGKILL"]);
}

#[test]
fn each_broken_library_gets_its_cause() {
    let sandbox = Sandbox::new();
    let gone = library("").flag("-Wl,-soname,libgone.so.7").path();
    sandbox.install("a", &driver("a").flag(gone));
    let mut foreign = fs::read(driver("b").path()).unwrap();
    foreign[18] = 22; // e_machine: s390
    sandbox.point("vendors/b.icd", sandbox.write("libb.so", foreign));
    sandbox.point("vendors/c.icd", "libnowhere.so");
    sandbox.write("vendors/d\x1b[2J.icd", "\n");
    let report = Report::of(doctor(&sandbox));
    let codes = ["missing_dependency", "wrong_architecture", "missing_library", "bad_file"];
    assert_eq!(report.column("drivers", "refusal/code"), codes);
    assert_eq!(report.remedy("driver_refused", &["libgone"]), "apt-file search libgone.so.7");
    report.remedy("driver_refused", &["s390"]);
    assert!(clmux(&sandbox, &["doctor"]).finish().stdout.contains(r"d\u{1b}[2J"));
}

#[test]
fn a_driver_named_twice_is_no_fault_and_a_backing_library_is_tried() {
    let sandbox = Sandbox::new();
    let library = sandbox.install("twice", &computing("twice"));
    sandbox.put("prefix/lib/libGLESv2.so", &computing("angle").with("ANGLE"));
    let report = Report::of(doctor(&sandbox).env("OCL_ICD_FILENAMES", library));
    assert_eq!(report.column("drivers", "refusal/code"), ["-", "duplicate", "-"]);
    assert_eq!(
        report.column("drivers", "platforms/0/devices/0/kernel/result"),
        ["ran", "-", "ran"]
    );
    assert!(report.faults().is_empty());
}

#[test]
fn real_drivers_stay_healthy_when_named_twice_disabled_or_left_out() {
    for name in ["pocl", "rusticl"] {
        let sandbox = Sandbox::new();
        sandbox.install_real(name);
        let doctor = |line: &str| {
            let run = shell(&sandbox, &format!("{line}\nclmux doctor --json"));
            // A variable that hides nothing is no excuse either.
            Report::of(run.env("RUSTICL_ENABLE", "llvmpipe").env("CUDA_VISIBLE_DEVICES", "0"))
        };
        let listing = clmux(&sandbox, &["list", "--json"]).ok().stdout;
        let listing: serde_json::Value = serde_json::from_str(&listing).unwrap();
        stays_healthy(&listing["drivers"][0], doctor);
    }
}

#[test]
fn layers_are_listed_and_one_that_crashes_is_named() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &computing("a"));
    let bad = sandbox.put("libbad.so", &layer("bad").with("ON_INIT=abort()"));
    sandbox.point("layers/bad.lay", bad);
    let good = sandbox.put("libgood.so", &layer("good layer"));
    let report = Report::of(doctor(&sandbox).env("OPENCL_LAYERS", good));
    assert_eq!(report.column("layers", "title"), ["-", "good layer"]);
    shell(&sandbox, report.remedy("layer_refused", &["bad.lay", "SIGABRT"])).ok();
    sandbox.list().prints(&["a"]);
}

#[test]
fn a_layer_may_list_the_platforms_while_it_starts() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &computing("a"));
    let lists =
        "ON_INIT=if (BENEATH(clGetPlatformIDs)(0, NULL, &(cl_uint){0})) return CL_INVALID_VALUE";
    sandbox.point("layers/lists.lay", layer("lists").with(lists).path());
    assert_eq!(Report::of(doctor(&sandbox)).column("layers", "title"), ["lists"]);
}

#[test]
fn the_report_can_be_that_of_a_program_with_a_section_of_its_own() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &computing("a").text("DEVICES", "cg"));
    sandbox.install("b", &computing("b").text("DEVICES", "g"));
    let file = "enabled.b = false\n[program.viewer]\ndevices = 'gpu'\nenabled.b = true";
    sandbox.write("config/OpenCL/clmux.toml", file);
    assert_eq!(Report::of(doctor(&sandbox)).column("order", "devices/0"), ["a-c0"]);
    let report = Report::of(clmux(&sandbox, &["doctor", "--json", "--program", "/opt/Viewer"]));
    assert_eq!(report.column("order", "devices/0"), ["a-g1", "b-g0"]);
    assert!(report.faults().is_empty());
}

#[test]
fn the_kernel_runs_on_our_loader_or_not_at_all() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &computing("a"));
    let other = sandbox.copy("other/libOpenCL.so.1", &clmux_tests::machine::ocl_icd());
    let doctor = |prefix: &str, variable| {
        let run = sandbox.command(sandbox.path(prefix).join("bin/clmux"));
        Report::of(run.args(["doctor", "--json"]).env(variable, &other))
    };
    for variable in ["OPENCL_DYLIB_PATH", "LD_PRELOAD"] {
        assert!(doctor("prefix", variable).is_ok(), "{variable}");
    }
    // `cl3` cannot be told this path, so it takes the first loader of the usual name.
    std::fs::rename(sandbox.path("prefix"), sandbox.path("a;b")).unwrap();
    assert!(doctor("a;b", "OPENCL_DYLIB_PATH").is_ok());
    doctor("a;b", "LD_PRELOAD").finding("kernel_failed", &["another loader than clmux"]);
}
