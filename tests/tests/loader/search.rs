//! Where drivers are found.

use std::fs;

use clmux_tests::{Sandbox, driver, target};

fn library(sandbox: &Sandbox, name: &str) -> std::path::PathBuf {
    sandbox.put(format!("drivers/lib{name}.so"), &driver(name))
}

#[test]
fn the_usual_folders_go_in_order_and_their_files_by_name() {
    let sandbox = Sandbox::new();
    let files = [
        ("config/OpenCL/vendors/z.icd", "user"),
        ("prefix/etc/OpenCL/vendors/y.icd", "prefix"),
        ("pyopencl/.libs/x.icd", "wheel"),
        ("vendors/a.icd", "a"),
        ("vendors/b.icd", "b"),
        ("vendors/c.icd.bak", "backup"),
    ];
    for (file, name) in files.iter().rev() {
        sandbox.point(file, library(&sandbox, name));
    }
    let run = sandbox.list().env("PYOPENCL_HOME", sandbox.path("pyopencl"));
    run.clone().prints(&["user", "prefix", "wheel", "a", "b"]);
    if cfg!(not(wine)) {
        fs::rename(sandbox.path("config"), sandbox.room_for("home/.config")).unwrap();
        run.without("XDG_CONFIG_HOME").prints(&["user", "prefix", "wheel", "a", "b"]);
    }
}

#[test]
fn a_name_in_an_earlier_folder_hides_the_same_in_a_later_one() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &driver("system").with("ON_LOAD=abort()"));
    sandbox.point("config/OpenCL/vendors/a.icd", library(&sandbox, "user"));
    let outcome = sandbox.list().logging("info").prints(&["user"]);
    assert!(outcome.logs(&["hidden by"]).warnings().is_empty());
}

#[test]
#[cfg_attr(wine, ignore = "Windows has no $ORIGIN")]
fn a_vendor_file_may_name_a_library_from_the_loaders_folder() {
    let sandbox = Sandbox::new();
    sandbox.put("prefix/lib/own/liba.so", &driver("a"));
    sandbox.point("vendors/a.icd", "$ORIGIN/own/liba.so");
    // Valgrind blames the dynamic linker's own string functions there.
    sandbox.list().unchecked().prints(&["a"]);
}

#[test]
fn filenames_come_first_and_in_addition() {
    let sandbox = Sandbox::new();
    sandbox.install("gpu", &driver("gpu").text("DEVICES", "g"));
    let named = [
        library(&sandbox, "b"),
        "".into(),
        sandbox.put("g.so", &driver("g2").text("DEVICES", "gg")),
    ];
    sandbox.list().env_list("OCL_ICD_FILENAMES", named).prints(&["b", "g2", "gpu"]);
}

#[test]
fn the_vendors_variable_replaces_the_usual_folders_with_folders_files_and_libraries() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &driver("a"));
    sandbox.install("b", &driver("b"));
    sandbox.point("folder/x.icd", library(&sandbox, "x"));
    let list = [
        library(&sandbox, "z"),
        "b.icd".into(),
        sandbox.point("y.icd", library(&sandbox, "y")),
        sandbox.path("folder"),
    ];
    sandbox.list().env_list("OCL_ICD_VENDORS", list).prints(&["z", "b", "y", "x"]);
    sandbox.list().env("OCL_ICD_VENDORS", "").prints(&["a", "b"]);
}

#[test]
fn a_relative_path_is_relative_to_its_file_and_a_bare_name_goes_to_the_linker() {
    let sandbox = Sandbox::new();
    library(&sandbox, "a");
    sandbox.point("vendors/a.icd", "../drivers/liba.so");
    sandbox.put("prefix/lib/libb.so", &driver("b"));
    sandbox.point("vendors/b.icd", "libb.so");
    sandbox.put("package/libc.so", &driver("c"));
    sandbox.link("vendors/c.icd", sandbox.point("package/c.icd", "./libc.so"));
    sandbox.list().prints(&["a", "b", "c"]);
}

#[test]
fn the_prefix_is_found_by_a_relative_path_after_the_program_has_moved() {
    let sandbox = Sandbox::new();
    sandbox.point("prefix/etc/OpenCL/vendors/a.icd", library(&sandbox, "a"));
    let run = sandbox.main(r#"REQUIRE(chdir("/") == 0); print_platforms()"#);
    run.env("LD_LIBRARY_PATH", target::file("prefix/lib")).prints(&["a"]);
}

#[test]
fn discovery_waits_for_a_call_that_names_no_object_and_runs_once() {
    let sandbox = Sandbox::new();
    sandbox.install(
        "a",
        &driver("a")
            .with(r#"ON_LOAD=SAY("loaded")"#)
            .with(r#"ON_LIST_PLATFORMS=if (list) SAY("listed")"#),
    );
    let body = r#"clFinish(NULL); clRetainContext(NULL); clGetExtensionFunctionAddress("clGetPlatformInfo");
        SAY("first"); platform_count(); SAY("again"); platform_count()"#;
    sandbox.main(body).prints(&["first", "loaded", "listed", "again"]);
}
