//! The backing library, used directly and by way of another loader.

use std::fs;
use std::path::Path;

use clmux_tests::{Build, Run, Sandbox, driver, layer, library, machine, program};

const BESIDE: &str = "prefix/lib/libGLESv2.so";

fn angle(name: &str) -> Build {
    driver(name).with("ANGLE").text("SUFFIX", "ANGLE")
}

fn with_system_path(sandbox: &Sandbox, run: Run) -> Run {
    run.env_list("LD_LIBRARY_PATH", [sandbox.path("system"), sandbox.path("prefix/lib")])
}

#[test]
fn its_platforms_stand_beside_the_other_drivers() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &driver("a"));
    sandbox.put(BESIDE, &angle("angle"));
    sandbox.list().logging("info").prints(&["a", "angle"]).logs(&["took driver", "table library"]);
    sandbox.put(BESIDE, &angle("angle").text("DEVICES", "g"));
    sandbox.main(r#"SAY("%s", device_name(first_device(NULL)))"#).prints(&["angle-g0"]);
}

#[test]
#[cfg_attr(wine, ignore = "the system path is System32: see windows/registry.rs")]
fn the_folder_we_were_loaded_from_beats_our_real_one_which_beats_the_system_path() {
    let sandbox = Sandbox::new();
    fs::rename(sandbox.loader(), sandbox.room_for("real/libOpenCL.so.1")).unwrap();
    sandbox.link(sandbox.loader(), "../../real/libOpenCL.so.1");
    for (file, name) in
        [("system/libGLESv2.so", "system"), ("real/libGLESv2.so", "real"), (BESIDE, "beside")]
    {
        sandbox.put(file, &angle(name));
        with_system_path(&sandbox, sandbox.list()).prints(&[name]);
    }
}

#[test]
#[cfg_attr(wine, ignore = "the system path is System32: see windows/registry.rs")]
fn one_without_the_table_is_logged_closed_and_passed_over() {
    let sandbox = Sandbox::new();
    let ordinary = r#"#include "fake.h"
        __attribute__((destructor)) static void gone(void) { SAY("closed"); }"#;
    sandbox.put(BESIDE, &library(ordinary));
    sandbox.put("system/libGLESv2.so", &angle("angle"));
    let outcome =
        with_system_path(&sandbox, sandbox.list()).logging("info").prints(&["closed", "angle"]);
    assert!(outcome.logs(&["passed over", "gCLIcdDispatchTable"]).warnings().is_empty());
}

#[test]
#[cfg_attr(wine, ignore = "the system path is System32: see windows/registry.rs")]
fn the_system_path_is_skipped_once_the_vendors_variable_gave_a_platform() {
    let sandbox = Sandbox::new();
    sandbox.put("system/libGLESv2.so", &angle("angle"));
    let run = with_system_path(&sandbox, sandbox.list());
    run.clone().env("OCL_ICD_VENDORS", sandbox.put("a.so", &driver("a"))).prints(&["a"]);
    run.env("OCL_ICD_VENDORS", sandbox.path("layers")).prints(&["angle"]);
}

#[test]
#[cfg_attr(wine, ignore = "the system path is System32: see windows/registry.rs")]
fn the_system_path_is_searched_if_the_vendors_variable_names_clmux() {
    let sandbox = Sandbox::new();
    sandbox.put("system/libGLESv2.so", &angle("angle"));
    let other = sandbox.install("a", &driver("a"));
    let run = with_system_path(&sandbox, sandbox.list());
    for us in [sandbox.copy("lib/clmux/libOpenCL.so.1", &sandbox.loader()), sandbox.loader()] {
        sandbox.point("vendors/clmux.icd", &us);
        run.clone().env("OCL_ICD_VENDORS", sandbox.path("vendors")).prints(&["a", "angle"]);
        run.clone().env_list("OCL_ICD_VENDORS", [&us, &other]).prints(&["a", "angle"]);
    }
}

#[test]
#[cfg_attr(wine, ignore = "the system path is System32: see windows/registry.rs")]
fn an_ordinary_one_on_the_system_path_is_never_loaded_and_hides_none_behind_it() {
    let sandbox = Sandbox::new();
    let ordinary =
        "#include <stdlib.h>\n__attribute__((constructor)) static void run(void) { abort(); }";
    sandbox.put("first/libGLESv2.so", &library(ordinary));
    let folders = ["prefix/lib", "first", "second"].map(|name| sandbox.path(name));
    let run = sandbox.list().env_list("LD_LIBRARY_PATH", folders).logging("info");
    run.clone().prints(&[]).logs(&["passed over", "first/libGLESv2.so", "gCLIcdDispatchTable"]);
    for hash in ["gnu", "sysv"] {
        sandbox.put("second/libGLESv2.so", &angle(hash).flag(format!("-Wl,--hash-style={hash}")));
        assert!(run.clone().prints(&[hash]).warnings().is_empty());
    }
}

#[test]
#[cfg_attr(wine, ignore = "the system path is System32: see windows/registry.rs")]
fn one_that_the_program_has_loaded_or_has_on_its_run_path_is_found() {
    let sandbox = Sandbox::new();
    let own = sandbox.put("own/libGLESv2.so", &angle("own").flag("-Wl,-soname,libGLESv2.so"));
    sandbox.main("REQUIRE(dlopen(argv[1], RTLD_NOW)), print_platforms()").arg(own).prints(&["own"]);
    let run_path = format!("-Wl,--disable-new-dtags,-rpath,{}", sandbox.path("own").display());
    sandbox.run(&program("int main(void) { print_platforms(); }").flag(run_path)).prints(&["own"]);
}

#[test]
fn it_may_be_named_outright_or_as_any_driver_is() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &driver("a"));
    let beside = sandbox.put(BESIDE, &angle("beside"));
    sandbox
        .list()
        .env("CLMUX_BACKEND", sandbox.put("x.so", &angle("named")))
        .prints(&["a", "named"]);
    sandbox.point("vendors/0.icd", beside);
    assert!(sandbox.list().logging("warn").prints(&["beside", "a"]).warnings().is_empty());
}

#[test]
fn having_no_platform_is_no_fault() {
    let sandbox = Sandbox::new();
    sandbox.put(BESIDE, &angle("angle").with("PLATFORMS=0"));
    assert!(
        sandbox.list().logging("info").prints(&[]).logs(&["no platforms"]).warnings().is_empty()
    );
}

#[test]
fn functions_beyond_its_table_are_reached_through_both_calls() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &driver("a"));
    sandbox.put(BESIDE, &angle("angle"));
    let body = r#"while (*++argv) {
            const char *(CL_API_CALL *whose)(void) = clGetExtensionFunctionAddress(*argv);
            REQUIRE(whose == clGetExtensionFunctionAddressForPlatform(platform_at(1), *argv));
            REQUIRE(!clGetExtensionFunctionAddressForPlatform(platform_at(0), *argv));
            SAY("%s", whose());
        }"#;
    let names = [
        "clEnqueueAcquireExternalMemObjectsKHR",
        "clEnqueueReleaseExternalMemObjectsKHR",
        "clImportMemoryARM",
    ];
    sandbox.main(body).args(names).prints(&["angle"; 3]);
}

#[test]
fn empty_extension_slots_are_patched_and_the_rest_stubbed() {
    let sandbox = Sandbox::new();
    sandbox.put(BESIDE, &angle("angle"));
    let sweep = sandbox.run(&Build::new(r#"#include "sweep.c""#).linked()).arg("forward").ok();
    let missed = |name: &str| sweep.lines().contains(&&*format!("wrong: {name}"));
    assert!(
        !missed("clCreateFromEGLImageKHR")
            && !missed("clSetContextDestructorCallback")
            && !missed("clFinish")
    );
    assert!(missed("clCreateFromGLBuffer") && missed("clGetKernelSuggestedLocalWorkSize"));
}

/// A run on ocl-icd, whose vendor folder names our file.
fn as_driver(sandbox: &Sandbox, run: Run) -> Run {
    sandbox.point("vendors/clmux.icd", sandbox.loader());
    let peer = Path::new("peer/libOpenCL.so.1");
    run.on_loader(&sandbox.copy(peer, &machine::ocl_icd())).unchecked()
}

#[test]
#[cfg_attr(cross, ignore = "ocl-icd is the host's")]
fn ocl_icd_lists_and_uses_the_backing_library_through_us_and_nothing_else() {
    let sandbox = Sandbox::new();
    sandbox.put(BESIDE, &angle("angle").with("PLATFORMS=2").text("DEVICES", "g"));
    sandbox.install("a", &driver("a"));
    sandbox.point(
        "config/OpenCL/vendors/b.icd",
        sandbox.put("b.so", &driver("b").with("ON_LOAD=abort()")),
    );
    sandbox.point("layers/l.lay", sandbox.put("l.so", &layer("l")));
    let body = r#"print_platforms(); SAY("%s", ((const char *(*)(void))clGetExtensionFunctionAddress("clWhoseANGLE"))())"#;
    as_driver(&sandbox, sandbox.main(body)).prints(&["angle0", "angle1", "a", "angle"]);
}

#[test]
#[cfg_attr(cross, ignore = "ocl-icd is the host's")]
fn with_no_backing_library_ocl_icd_lists_only_its_other_drivers() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &driver("a"));
    assert_eq!(as_driver(&sandbox, sandbox.list()).prints(&["a"]).stderr, "");
}

#[test]
fn another_loader_reaches_the_icd2_helpers_of_the_backing_library() {
    let sandbox = Sandbox::new();
    let backend = sandbox.put("b.so", &driver("b").with("ICD2"));
    let body = r#"cl_int (CL_API_CALL *list)(cl_uint, void *, cl_uint *) = clGetExtensionFunctionAddress("clIcdGetPlatformIDsKHR");
        void *(CL_API_CALL *get)(void *, const char *) = clGetExtensionFunctionAddress("clIcdGetFunctionAddressForPlatformKHR");
        cl_int (CL_API_CALL *set)(void *, void *) = clGetExtensionFunctionAddress("clIcdSetPlatformDispatchDataKHR");
        void **platform; char name[9];
        REQUIRE(list(1, &platform, NULL) == CL_SUCCESS && set(platform, name) == CL_SUCCESS && platform[1] == name);
        ((__typeof__(&clGetPlatformInfo))get(platform, "clGetPlatformInfo"))((void *)platform, CL_PLATFORM_NAME, 9, name, NULL);
        SAY("%s", name)"#;
    sandbox.install("never", &driver("never").with("ON_LOAD=abort()"));
    sandbox.main(body).env("CLMUX_BACKEND", backend).prints(&["b"]);
}

#[test]
fn a_backing_library_that_asks_us_for_platforms_while_it_starts_gets_none() {
    let sandbox = Sandbox::new();
    let ask_us = r#"ON_LIST_PLATFORMS=if (!list) {
        void *(*address_of)(const char *) = dlsym(dlopen(getenv("US"), RTLD_NOW), "clGetExtensionFunctionAddress");
        SAY("%d", ((__typeof__(&list_platforms))address_of("clIcdGetPlatformIDsKHR"))(0, NULL, count)); }"#;
    sandbox.put(BESIDE, &angle("angle").with(ask_us));
    sandbox.list().env("US", sandbox.loader()).prints(&["-1001", "angle"]);
    if cfg!(not(cross)) {
        as_driver(&sandbox, sandbox.list()).env("US", sandbox.loader()).prints(&["-1001", "angle"]);
    }
}
