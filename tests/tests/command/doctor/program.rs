//! `clmux doctor -- PROGRAM`, and `--program`.

use std::path::Path;

use clmux_tests::machine::ocl_icd;
use clmux_tests::{Build, Sandbox, driver, library};
use serde_json::json;

use crate::support::{Report, as_root, computing, old_libstdcxx, shell, text_of};

/// Prints the number of platforms, and fails if there is none.
const COUNT: &str = r#"#include "fake.h"
    int main(void) { cl_uint count = 0; clGetPlatformIDs(0, NULL, &count); SAY("%u", count); return !count; }"#;

fn with_run_path(build: Build, folder: &Path) -> Build {
    build.flag(format!("-Wl,--disable-new-dtags,-rpath,{}", folder.display()))
}

fn examine(sandbox: &Sandbox) -> Report {
    Report::of(shell(sandbox, "clmux doctor --json -- ./app"))
}

/// Requires that `./app` fails, and works after the line or through it.
#[track_caller]
fn is_mended_by(sandbox: &Sandbox, remedy: &str) {
    assert!(!shell(sandbox, "./app").finish().status.success());
    shell(
        sandbox,
        &if remedy.ends_with("./app") { remedy.into() } else { format!("{remedy}; ./app") },
    )
    .ok();
}

#[test]
fn a_sound_program_has_its_verdicts_and_no_fault_and_its_output_stays_out_of_the_report() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &computing("a"));
    sandbox.install("none", &driver("none").with("PLATFORMS=0"));
    sandbox.put("app", &Build::new(COUNT).linked());
    let report = Report::of(shell(&sandbox, "clmux doctor --json -- sh -c './app; ./app; exit 3'"));
    let program = &report.0["program"];
    assert!(report.is_ok() && report.faults().is_empty());
    assert_eq!(
        (&program["ended"], &program["succeeded"]),
        (&"exit status: 3".into(), &false.into())
    );
    assert_eq!(program["loaders"][0]["path"], sandbox.loader().to_str().unwrap());
    let [process] = &program["processes"].as_array().unwrap()[..] else { panic!("{program:#}") };
    assert_eq!(process["executable"], sandbox.path("app").to_str().unwrap());
    assert_eq!(process["drivers"][0]["platforms"][0], "a");
    assert_eq!(process["drivers"][1]["refusal"]["code"], "no_platforms");

    let screen = shell(&sandbox, "clmux doctor -- ./app").ok();
    assert!(
        screen.stdout.contains("Program   ./app ended with exit status: 0")
            && screen.stderr == "1\n"
    );
    let unreached = Report::of(shell(&sandbox, "clmux doctor --json -- true"));
    assert!(!unreached.is_ok() && unreached.faults() == ["program_not_reached"]);
}

#[test]
fn a_libstdcxx_that_the_program_brings_by_its_run_path_is_named_and_cured() {
    let sandbox = Sandbox::new();
    sandbox.install_real("pocl");
    let old = old_libstdcxx(&sandbox);
    sandbox
        .put("app", &with_run_path(Build::new(COUNT).linked().flag(&old), old.parent().unwrap()));
    assert!(Report::of(shell(&sandbox, "clmux doctor --json")).faults().is_empty());
    let report = examine(&sandbox);
    assert!(!report.is_ok() && report.faults() == ["refused_in_program"]);
    is_mended_by(
        &sandbox,
        report.remedy("refused_in_program", &[old.to_str().unwrap(), "would do"]),
    );
}

#[test]
fn the_newer_copies_on_the_drivers_own_run_path_are_named_and_cure_it() {
    let sandbox = Sandbox::new();
    let versioned = |folder: &str, name: &str, versions: &str| {
        let script = sandbox.write(format!("{folder}/{name}.map"), versions);
        let build = library(&format!("int old_{name}, new_{name};"))
            .flag(format!("-Wl,-soname,lib{name}.so"))
            .flag(format!("-Wl,--version-script={}", script.display()));
        sandbox.put(format!("{folder}/lib{name}.so"), &build)
    };
    let mut driver = computing("a").with("ON_LOAD=extern int new_x, new_y; new_x += new_y");
    let mut app = Build::new(COUNT).linked();
    for name in ["x", "y"] {
        let old = format!("OLD {{ global: old_{name}; }};");
        app = app.flag(versioned("old", name, &old));
        driver = driver.flag(versioned(
            "env/far/off",
            name,
            &format!("{old} NEW {{ global: new_{name}; }};"),
        ));
    }
    sandbox.install("a", &with_run_path(driver, "$ORIGIN/../env/far/off".as_ref()));
    sandbox.put("app", &with_run_path(app, &sandbox.path("old")));
    let report = examine(&sandbox);
    let remedy = report.remedy("refused_in_program", &["env/far/off/lib", "would do"]);
    assert!(!remedy.contains(".."), "{remedy}");
    is_mended_by(&sandbox, remedy);
}

#[test]
fn another_library_that_the_program_has_its_own_copy_of_is_named_and_cured() {
    let sandbox = Sandbox::new();
    let named = |source| library(source).flag("-Wl,-soname,libneeded.so");
    let good = sandbox.put("good/libneeded.so", &named("int needed;"));
    let needy = computing("a").with("ON_LOAD=extern int needed; needed++").flag(good);
    sandbox.install("a", &with_run_path(needy, &sandbox.path("good")));
    let own = sandbox.put("own/libneeded.so", &named("int other;"));
    sandbox.put("app", &with_run_path(Build::new(COUNT).linked().flag(&own), &sandbox.path("own")));
    is_mended_by(
        &sandbox,
        examine(&sandbox).remedy("refused_in_program", &[own.to_str().unwrap()]),
    );
}

#[test]
fn a_copy_that_only_the_driver_loads_from_the_programs_run_path_is_named_and_cured() {
    let sandbox = Sandbox::new();
    let named = |source| library(source).flag("-Wl,-soname,libneeded.so");
    let good = sandbox.put("prefix/lib/libneeded.so", &named("int needed = 1;"));
    let check = "ON_LIST_PLATFORMS=extern int needed; if (!needed) abort()";
    sandbox.install("a", &computing("a").with(check).flag(good));
    let own = sandbox.put("own/libneeded.so", &named("int needed;"));
    sandbox.put("app", &with_run_path(Build::new(COUNT).linked(), &sandbox.path("own")));
    is_mended_by(
        &sandbox,
        examine(&sandbox).remedy("refused_in_program", &[own.to_str().unwrap()]),
    );
}

#[test]
fn a_program_that_exports_llvm_is_cured_by_binding_the_driver_deeply() {
    let sandbox = Sandbox::new();
    let version = |number| format!("int _ZN4llvm7versionEv(void) {{ return {number}; }}");
    let llvm = sandbox.put("libLLVM-15.so", &library(&version(15)));
    let check =
        "ON_LIST_PLATFORMS=int _ZN4llvm7versionEv(void); if (_ZN4llvm7versionEv() != 15) abort()";
    sandbox.install("a", &computing("a").with(check).flag(llvm));
    sandbox.install("b", &computing("b"));
    sandbox
        .put("app", &Build::new(&format!("{COUNT}\n{}", version(14))).linked().flag("-rdynamic"));

    let report = examine(&sandbox);
    report.finding("refused_in_program", &["a (from", "ended while it was loading"]);
    assert_eq!(report.remedy("exports_llvm", &["app exports"]), "export CLMUX_DEEPBIND=a");
    is_mended_by(&sandbox, "export CLMUX_DEEPBIND=a");
    Report::of(shell(&sandbox, "clmux doctor --json --program ./app")).finding("exports_llvm", &[]);
    assert!(
        Report::of(shell(&sandbox, "CLMUX_DEEPBIND=a clmux doctor --json -- ./app"))
            .faults()
            .is_empty()
    );
}

#[test]
fn a_loader_that_the_program_reaches_by_its_run_path_is_named() {
    let sandbox = Sandbox::new();
    sandbox.point("config/OpenCL/vendors/mine.icd", computing("mine").path());
    let private = sandbox.copy("private/libOpenCL.so.1", &ocl_icd());
    sandbox.put("app", &with_run_path(Build::new(COUNT).linked(), "$ORIGIN/private".as_ref()));
    let words = [private.to_str().unwrap(), "ocl-icd", "no platforms"];
    is_mended_by(&sandbox, examine(&sandbox).remedy("own_loader", &words));
}

#[test]
fn a_program_that_opens_a_name_that_is_not_there_is_told_apart_from_one_that_falls_back() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &computing("a"));
    // As on a machine with no development package, the loader has its versioned name alone.
    std::fs::remove_file(sandbox.path("prefix/lib/libOpenCL.so")).unwrap();
    let run = |line: &str| {
        let hide = "mkdir -p over; for link in /usr/lib/*/libOpenCL.so; do [ -e $link ] || continue
            ln -sf nowhere over/libOpenCL.so; mount -t overlay none -o lowerdir=over:${link%/*} ${link%/*}; done";
        as_root(&sandbox, &format!("{hide}\n{line}"))
            .env("OPENCL_VENDOR_PATH", sandbox.path("vendors"))
    };
    let examine = || Report::of(run("clmux doctor --json -- ./app"));
    let opener = |otherwise: &str| {
        Build::new(&format!(
            r#"#include "fake.h"
            int main(void) {{
                void *loader = dlopen("libOpenCL.so", RTLD_NOW) ?: {otherwise};
                return !loader || ((__typeof__(&clGetPlatformIDs))dlsym(loader, "clGetPlatformIDs"))(0, NULL, &(cl_uint){{0}});
            }}"#
        ))
    };
    sandbox.put("app", &opener("NULL"));
    assert!(!run("./app").finish().status.success());
    run(examine().remedy("loader_not_found", &["app asks for libOpenCL.so,"])).ok();
    sandbox.put("app", &opener(r#"dlopen("libOpenCL.so.1", RTLD_NOW)"#));
    assert!(!examine().faults().contains(&"loader_not_found"));
}

#[test]
#[ignore = "needs pyopencl; run by `cargo xtask test --all`"]
fn the_report_for_a_script_or_a_link_agrees_with_the_real_run() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &computing("a").text("DEVICES", "cgggg"));
    let script = "#!/usr/bin/env -S /usr/bin/python3 -E\nimport pyopencl\n\
                  print(pyopencl.get_platforms()[0].get_devices()[0].name)";
    sandbox.write("train.py", script);
    sandbox.write("other.py", script);
    let file = "[program.'python*']\ndevices = 'gpu:1'\n[program.'Train.py']\ndevices = 'gpu:2'\n\
                [program.'python3.*']\ndevices = 'gpu:3'";
    sandbox.write("config/OpenCL/clmux.toml", file);
    for (line, program, device) in [
        ("./train.py", "./train.py", "a-g3"),
        ("python3 -E train.py", "train.py", "a-g3"),
        ("./other.py", "./other.py", "a-g2"),
        ("python3 - < other.py", "python3", "a-g2"),
    ] {
        shell(&sandbox, &format!("chmod +x *.py; {line}")).prints(&[device]);
        let report =
            Report::of(shell(&sandbox, &format!("clmux doctor --json --program {program}")));
        assert_eq!(report.column("order", "devices/0"), [device], "{program}");
    }
}

#[test]
fn the_loader_of_a_script_is_named_only_if_its_text_leaves_no_doubt() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &computing("a"));
    let other = sandbox.copy("other/libOpenCL.so.1", &ocl_icd());
    let loaders = |name: &str| {
        let call = "clGetPlatformIDs(0, None, ctypes.byref(ctypes.c_uint()))";
        sandbox.write("ask.py", format!("import ctypes\nctypes.CDLL({name}).{call}"));
        let report = Report::of(shell(&sandbox, "clmux doctor --json -- env python3 ask.py"));
        assert!(report.is_ok());
        report.0["program"]["loaders"].clone()
    };
    let (script, ours) = (sandbox.path("ask.py"), sandbox.loader());
    let named = json!([{"name": "libOpenCL.so.1", "asked_by": script, "path": ours}]);
    assert_eq!(loaders("'libOpenCL.so.1'"), named);
    assert_eq!(loaders("'lib%s.so.1' % 'OpenCL'"), json!([]));
    assert_eq!(loaders(&format!("'libOpenCL.so.1' or {other:?}")), json!([]));
}

#[test]
fn the_files_of_a_program_get_only_what_it_writes() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &computing("a"));
    let closer = r#"#include "fake.h"
        #include <fcntl.h>
        int main(void) {
            for (int i = 3; i < 64; i++) close(i);
            return open("records.db", O_RDWR) < 0 || clGetPlatformIDs(0, NULL, &(cl_uint){0});
        }"#;
    sandbox.put("app", &Build::new(closer).linked());
    let records = sandbox.write("records.db", "precious");
    assert_eq!(examine(&sandbox).0["program"]["succeeded"], true);
    assert_eq!(text_of(records), "precious");

    sandbox.write("job.sh", "exec 3> results.txt\necho 42 >&3\n./app");
    shell(&sandbox, "clmux doctor -- bash job.sh").ok();
    assert_eq!(text_of(sandbox.path("results.txt")), "42\n");
}

#[test]
fn a_program_has_the_same_descriptors_as_under_run() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &computing("a"));
    let lister = r#"#include "fake.h"
        #include <fcntl.h>
        int main(void) {
            clGetPlatformIDs(0, NULL, &(cl_uint){0});
            for (int i = 0; i < 1024; i++) if (fcntl(i, F_GETFD) >= 0) fprintf(stderr, "%d ", i);
        }"#;
    sandbox.put("app", &Build::new(lister).linked());
    let under = |tool| shell(&sandbox, &format!("clmux {tool} -- ./app 7< app")).ok().stderr;
    assert!(under("run").starts_with("0 1 2 ") && under("run").contains(" 7 "));
    assert_eq!(under("doctor"), under("run"));
}

#[test]
fn no_other_user_can_look_into_the_temporary_folder_and_it_is_removed() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &computing("a"));
    sandbox.put("app", &Build::new(COUNT).linked());
    let script = "mkdir -m 1777 tmp; umask 0
        TMPDIR=tmp clmux doctor -- sh -c 'stat -c %a tmp/*; cd /; $OLDPWD/app' > /dev/null; ls -A tmp";
    assert_eq!(shell(&sandbox, script).prints(&[]).stderr, "700\n1\n");
}
