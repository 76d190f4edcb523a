//! A plain library as the back end. The fake's objects begin with a word that is no pointer.

use clmux_discovery::{Discovery, Location, Settings};
use clmux_tests::{Build, Run, Sandbox, driver, layer, library};

use crate::between_healthy_drivers;

fn plain() -> Build {
    driver("plain").with("PLAIN").text("DEVICES", "cg")
}

fn on(sandbox: &Sandbox, backend: &Build, body: &str) -> Run {
    sandbox.main(body).env("CLMUX_BACKEND", sandbox.put("libplain.so", backend))
}

#[test]
fn it_is_the_sole_back_end_even_under_a_loaders_name() {
    let sandbox = Sandbox::new();
    sandbox.install("never", &driver("never").with("ON_LOAD=abort()"));
    for backend in [plain(), plain().flag("-Wl,-soname,libOpenCL.so")] {
        on(&sandbox, &backend, "print_platforms()")
            .logging("info")
            .prints(&["plain"])
            .logs(&["plain library"]);
    }
}

#[test]
fn its_handles_need_not_be_addresses_and_what_it_lacks_is_an_invalid_operation() {
    let tiny = r#"#define CL_API_ENTRY
        #include "fake.h"
        EXPORT cl_int CL_API_CALL clGetPlatformIDs(cl_uint room, cl_platform_id *list, cl_uint *count) {
            if (list) *list = (void *)1;
            if (count) *count = 1;
            return CL_SUCCESS;
        }
        EXPORT cl_context CL_API_CALL clCreateContextFromType(const cl_context_properties *properties, cl_device_type type,
            void (CL_CALLBACK *notify)(const char *, const void *, size_t, void *), void *data, cl_int *error) { return (void *)2; }
        EXPORT cl_int CL_API_CALL clRetainContext(cl_context context) { return (intptr_t)context; }"#;
    let body = r#"cl_context context = clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL);
        SAY("%d %d %d", clRetainContext(context), clReleaseContext(context), clRetainContext(NULL))"#;
    // Linked to us, so that each name it lacks resolves to our own export.
    for backend in [library(tiny), library(tiny).linked()] {
        on(&Sandbox::new(), &backend, body).prints(&["2 -59 -34"]);
    }
}

#[test]
fn layers_device_choice_and_extensions_still_work() {
    let sandbox = Sandbox::new();
    let body = r#"cl_context context = clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL);
        print_members(context); clRetainContext(context);
        SAY("%s", ((const char *(CL_API_CALL *)(void))clGetExtensionFunctionAddress("clWhoseFAKE"))())"#;
    let run = on(&sandbox, &plain(), body).env("CLMUX_DEVICES", "gpu");
    let run = run.env("OPENCL_LAYERS", sandbox.put("l.so", &layer("l").with("OLD_ONLY")));
    run.prints(&["l starts by clInitLayer", "plain-g1", "l sees clRetainContext", "plain"]);
}

#[test]
fn naming_ourselves_or_a_copy_is_refused() {
    let sandbox = between_healthy_drivers();
    for us in [sandbox.loader(), sandbox.copy("copy/libOpenCL.so.1", &sandbox.loader())] {
        let run = sandbox.list().env("CLMUX_BACKEND", us).logging("warn");
        run.prints(&["a", "z"]).warns_once(&["CLMUX_BACKEND", "clmux itself"]);
    }
}

/// Only Android names a last resort, and no test runs there. So this one reaches inside.
#[test]
#[cfg_attr(cross, ignore = "it loads the fakes into the test itself")]
fn a_last_resort_is_used_only_if_no_driver_gives_a_platform() {
    let sandbox = Sandbox::new();
    let variable =
        |name: &str| (name == "OPENCL_VENDOR_PATH").then(|| sandbox.path("vendors").into());
    let last_resort = Some(sandbox.put("vendor/libOpenCL.so", &plain()));
    let settings = Settings { last_resort, ..Settings::from_sources(&variable, None, &Vec::new) };
    let home = Location::default();
    let platforms = || -> Vec<_> {
        // SAFETY: the libraries are this test's fakes.
        let mut discovery = unsafe { Discovery::new(&settings, &home) };
        discovery.run();
        discovery.platforms.iter().map(|platform| platform.about.name.clone()).collect()
    };
    sandbox.install("a", &driver("a"));
    assert_eq!(platforms(), ["a"]);
    sandbox.point("vendors/a.icd", "libgone.so");
    assert_eq!(platforms(), ["plain"]);
}
