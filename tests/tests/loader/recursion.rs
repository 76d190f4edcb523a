//! Every way for a call to come back to the loader.

use clmux_tests::{Sandbox, driver, library, machine, program};

use crate::{between_healthy_drivers, survives};

#[test]
fn a_driver_that_calls_us_while_it_starts_sees_no_platform_and_spoils_nothing() {
    let call = r#"{ cl_uint seen = 9; cl_int status = clGetPlatformIDs(0, NULL, &seen);
        SAY("%d %u %d", status, seen, clGetDeviceIDs(NULL, CL_DEVICE_TYPE_ALL, 0, NULL, &(cl_uint){0})); }"#;
    for hook in ["ON_LOAD=", "ON_LIST_PLATFORMS=if (list)"] {
        let sandbox = between_healthy_drivers();
        sandbox.install("m", &driver("m").with(&format!("{hook}{call}")).linked());
        sandbox.list().prints(&["-1001 0 -32", "a", "m", "z"]);
    }
}

#[test]
fn a_vendor_file_that_names_us_or_a_copy() {
    let sandbox = between_healthy_drivers();
    let names =
        if cfg!(wine) { ["OpenCL.dll", "opencl"] } else { ["libOpenCL.so.1", "libOpenCL.so"] };
    for us in [sandbox.loader(), names[0].into(), names[1].into()] {
        sandbox.point("vendors/bad.icd", us);
        survives(&sandbox, &["bad.icd", "clmux itself"]);
    }
    // A DLL has no name but its file's.
    let copy = if cfg!(wine) { "copy/OpenCL.dll" } else { "libcopy.so" };
    sandbox.point("vendors/bad.icd", sandbox.copy(copy, &sandbox.loader()));
    survives(&sandbox, &["bad.icd", "loader"]);
}

#[test]
#[cfg_attr(cross, ignore = "ocl-icd is the host's")]
fn a_vendor_file_that_names_ocl_icd() {
    let sandbox = between_healthy_drivers();
    sandbox.point("vendors/bad.icd", machine::ocl_icd());
    survives(&sandbox, &["bad.icd", "loader"]);
}

#[test]
#[cfg_attr(wine, ignore = "a DLL has no SONAME: see windows/loading.rs")]
fn a_loader_is_known_by_its_soname_and_never_called() {
    for soname in ["libOpenCL.so.1", "libOpenCL.so", "libOpenCL-1a2b3c4d.so.1.0.0"] {
        let sandbox = between_healthy_drivers();
        sandbox.install(
            "bad",
            &driver("bad").with("ON_EXTENSION=abort()").flag(format!("-Wl,-soname,{soname}")),
        );
        survives(&sandbox, &["bad.icd", "loader"]);
    }
}

#[test]
#[cfg_attr(wine, ignore = "a DLL's exports do not include those of its imports")]
fn a_library_that_only_links_to_a_loader_is_no_driver() {
    let sandbox = between_healthy_drivers();
    sandbox.install("bad", &library("int blas;").linked());
    survives(&sandbox, &["bad.icd", "links to"]);
}

#[test]
fn a_forwarder_is_a_driver_and_so_is_a_libopencl_that_exports_the_icd_entry() {
    let sandbox = Sandbox::new();
    sandbox.install("angle", &driver("forwarder").flag("-Wl,-soname,libOpenCL_ANGLE.so"));
    let both = r#"#include "fake_driver.c"
        EXPORT cl_int CL_API_CALL entry(cl_uint room, void *list, cl_uint *count) EXPORTED_AS("clIcdGetPlatformIDsKHR");
        cl_int CL_API_CALL entry(cl_uint room, void *list, cl_uint *count) { return list_platforms(room, list, count); }"#;
    sandbox.install("both", &library(both).text("NAME", "both").flag("-Wl,-soname,libOpenCL.so.1"));
    sandbox.list().prints(&["forwarder", "both"]);
}

#[test]
#[cfg_attr(wine, ignore = "Windows has no interposition")]
fn a_table_that_points_back_at_our_exports_is_mended() {
    let interposed = driver("m").with("INTERPOSABLE").text("VERSION", "OpenCL 3.1");
    let check = r#"ON_LOAD=if (table[SLOT_clFinish] != dlsym(RTLD_DEFAULT, "clFinish")) abort()"#;
    for interposed in [interposed.clone().with(check), interposed.with("ICD2")] {
        let sandbox = Sandbox::new();
        sandbox.install("m", &interposed);
        let sweep = clmux_tests::Build::new(r#"#include "sweep.c""#).linked();
        sandbox.run(&sweep).arg("forward").prints(&["166 checked"]);
    }
}

#[test]
fn a_slot_that_is_our_export_and_cannot_be_mended_is_a_stub() {
    let sandbox = Sandbox::new();
    sandbox.install("m", &driver("m").with("ON_LOAD=table[SLOT_clFinish] = clFinish").linked());
    let body = r#"void *table[SLOTS] = {[SLOT_clFlush] = clFlush}, *stranger[] = {table};
        cl_int announced = clFinish((void *)context_on(platform_at(0)));
        SAY("%d %d", announced, clFlush((void *)stranger))"#;
    sandbox.main(body).prints(&["-59 -59"]);
}

/// In a program that is not position-independent, a function's address is that of a stub in it.
#[test]
#[cfg_attr(wine, ignore = "Windows has no interposition")]
fn a_slot_that_is_the_programs_stub_for_our_export_is_mended() {
    let sandbox = Sandbox::new();
    sandbox.install("m", &driver("m").with("INTERPOSABLE"));
    let source = r#"int main(void) {
            cl_int (*volatile finish)(cl_command_queue) = clFinish;
            SAY("%d", finish((void *)context_on(platform_at(0))));
        }"#;
    sandbox.run(&program(source).flag("-fno-pic").flag("-no-pie")).prints(&["0"]);
}
