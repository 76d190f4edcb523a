//! What the commands make of ANGLE. It is a fake of ANGLE's shape and ways.

use clmux_tests::machine::ocl_icd;
use clmux_tests::{Run, Sandbox, library};

use crate::support::{Report, computing, doctor, shell};

fn on_system_path(sandbox: &Sandbox, run: Run) -> Run {
    run.env_list("LD_LIBRARY_PATH", ["prefix/lib", "system"].map(|name| sandbox.path(name)))
}

fn rows(run: Run) -> Vec<String> {
    let outcome = run.ok();
    let start = |line: &&str| line.split_whitespace().take(2).collect::<Vec<_>>().join(" ");
    outcome.lines()[1..].iter().map(start).collect()
}

#[test]
fn one_that_finds_the_driver_beneath_it_by_itself_passes_the_doctor() {
    let sandbox = Sandbox::new();
    sandbox.install("beneath", &computing("beneath"));
    let angle = library(r#"#include "fake_pass_through.c""#).text("NAME", "angle");
    sandbox.put(
        "prefix/lib/libGLESv2.so",
        &angle.text("FOLDER", sandbox.path("vendors").to_str().unwrap()),
    );
    sandbox.list().env("OCL_ICD_VENDORS", sandbox.path("layers")).prints(&[]);
    for run in [doctor(&sandbox), doctor(&sandbox).env("OCL_ICD_VENDORS", sandbox.path("vendors"))]
    {
        let report = Report::of(run);
        assert_eq!(report.column("drivers", "platforms/0/devices/0/kernel/result"), ["ran"; 2]);
        assert!(report.faults().is_empty());
    }
}

#[test]
fn one_on_the_system_path_is_listed_and_an_ordinary_library_is_not() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &computing("a"));
    let list = || rows(on_system_path(&sandbox, shell(&sandbox, "clmux list")));
    sandbox.put("system/libGLESv2.so", &library("int ordinary;"));
    assert_eq!(list(), ["a enabled"]);
    let angle = computing("angle").with("ANGLE");
    sandbox.put("system/libGLESv2.so", &angle);
    assert_eq!(list(), ["a enabled", "GLESv2 enabled"]);
    sandbox.put("prefix/lib/libGLESv2.so", &angle);
    assert_eq!(list(), ["a enabled", "GLESv2 enabled", "GLESv2 hidden"]);
}

#[test]
fn an_install_as_a_driver_is_not_called_broken_and_either_name_chooses_it_under_any_loader() {
    for (folder, listed) in [
        ("p/lib/clmux", &["GLESv2 enabled"][..]),
        ("system", &["GLESv2 for-other-loaders", "GLESv2 enabled"]),
    ] {
        let sandbox = Sandbox::new();
        shell(&sandbox, "clmux install --as-driver --prefix p; ln -s p/etc/OpenCL/vendors .").ok();
        sandbox.put(format!("{folder}/libGLESv2.so"), &computing("angle").with("ANGLE"));
        assert_eq!(rows(on_system_path(&sandbox, shell(&sandbox, "clmux list"))), listed);

        let peer = sandbox.copy("peer/libOpenCL.so.1", &ocl_icd());
        let folders = ["peer", "system"].map(|name| sandbox.path(name));
        let on_peer = sandbox.list().on_loader(&peer).env_list("LD_LIBRARY_PATH", folders);
        for run in [on_system_path(&sandbox, sandbox.list()), on_peer] {
            for name in ["clmux", "GLESv2"] {
                run.clone().env("CLMUX_DRIVERS", name).prints(&["angle"]);
                // As an earlier release may have written it.
                sandbox.write("config/OpenCL/clmux.toml", format!("[enabled]\n{name} = false\n"));
                run.clone().prints(&[]);
                shell(&sandbox, "clmux enable GLESv2").ok();
                run.clone().prints(&["angle"]);
            }
        }
    }
}

#[test]
fn a_driver_that_brings_it_down_is_named_even_if_disabled() {
    let sandbox = Sandbox::new();
    sandbox.install("good", &computing("good"));
    sandbox.install("rotten", &computing("rotten").with("ON_LOAD=abort()"));
    let loads_all = r#"ON_LIST_PLATFORMS=char text[4096]; glob_t found = {0};
        snprintf(text, sizeof text, "%s/*.icd", getenv("OCL_ICD_VENDORS")), glob(text, 0, NULL, &found);
        for (size_t i = 0; i < found.gl_pathc; i++)
            if (fscanf(fopen(found.gl_pathv[i], "r"), "%4095s", text) == 1) dlopen(text, RTLD_NOW)"#;
    let angle = library("#include \"fake.h\"\n#include <glob.h>\n#include \"fake_computing.c\"");
    sandbox.put("prefix/lib/libGLESv2.so", &angle.with("ANGLE").with(loads_all));
    let after = |line: &str| {
        let run = shell(&sandbox, &format!("{line} >&2; clmux doctor --json"));
        Report::of(run.env("OCL_ICD_VENDORS", sandbox.path("vendors")))
    };
    let report = after("clmux disable rotten");
    let mended = after(report.remedy("driver_refused", &["not its own", "rotten.icd"]));
    assert_eq!(mended.column("order", "driver"), ["good", "GLESv2"]);

    sandbox
        .put("prefix/lib/libGLESv2.so", &computing("angle").with("ANGLE").with("ON_LOAD=abort()"));
    assert_eq!(after("true").remedy("driver_refused", &[]), "clmux disable GLESv2");
}
