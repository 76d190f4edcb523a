//! Real drivers.

use std::fs;

use clmux_tests::{Run, Sandbox, driver, library, machine};

fn run_kernel(sandbox: &Sandbox) -> Run {
    sandbox.command(env!("CARGO_BIN_EXE_run-kernel"))
}

fn pocl() -> String {
    fs::read_to_string(machine::packaged_file("pocl-opencl-icd", "/pocl.icd"))
        .unwrap()
        .trim()
        .into()
}

#[test]
fn clinfo_says_the_same_as_under_ocl_icd_but_for_the_loader() {
    let sandbox = Sandbox::new();
    ["pocl", "rusticl", "mesa"].into_iter().for_each(|name| sandbox.install_real(name));
    // PoCL otherwise sizes its memory by what the machine has at that moment.
    let clinfo = sandbox.command("clinfo").env("POCL_MEMORY_LIMIT", "1");
    let peer = sandbox.copy("peer/libOpenCL.so.1", &machine::ocl_icd());
    for vendors in ["pocl.icd", "rusticl.icd", "mesa.icd"] {
        let clinfo = clinfo.clone().env("OCL_ICD_VENDORS", vendors);
        let (ours, theirs) = (clinfo.clone().ok(), clinfo.on_loader(&peer).ok());
        let [(ours, our_loader), (theirs, their_loader)] = [&ours, &theirs]
            .map(|outcome| outcome.stdout.split_once("ICD loader properties").unwrap());
        assert_eq!(ours, theirs);
        assert!(our_loader.contains("clmux") && !their_loader.contains("clmux"));
        assert!(!our_loader.contains("NOTE"), "{our_loader}");
    }
}

#[test]
#[ignore = "needs Oclgrind; run by `cargo xtask test --all`"]
fn three_drivers_compute_in_one_process() {
    let sandbox = Sandbox::new();
    ["oclgrind", "pocl", "rusticl"].into_iter().for_each(|name| sandbox.install_real(name));
    let right = ["Portable Computing Language", "rusticl", "Oclgrind"]
        .map(|name| format!("{name}: 256 squares are right"));
    run_kernel(&sandbox).env("RUSTICL_ENABLE", "llvmpipe").prints(&[
        "loader: clmux",
        &right[0],
        &right[1],
        &right[2],
    ]);
}

#[test]
fn a_kernel_runs_through_a_table_library_that_fronts_pocl() {
    let front = r#"#include "fake.h"
        EXPORT void *gCLIcdDispatchTable[SLOTS - 1];
        static __typeof__(&clCreateKernel) pocl_create;
        static cl_kernel create_kernel(cl_program program, const char *name, cl_int *error) {
            SAY("the front makes %s", name);
            return pocl_create(program, name, error);
        }
        __attribute__((constructor)) static void fill(void) {
            void *(*address_of)(const char *) = dlsym(dlopen(POCL, RTLD_NOW), "clGetExtensionFunctionAddress");
            void ***platform;
            ((cl_int (*)(cl_uint, void *, cl_uint *))address_of("clIcdGetPlatformIDsKHR"))(1, &platform, NULL);
            memcpy(gCLIcdDispatchTable, *platform, sizeof gCLIcdDispatchTable);
            gCLIcdDispatchTable[SLOT_clGetExtensionFunctionAddress] = address_of;
            pocl_create = gCLIcdDispatchTable[SLOT_clCreateKernel];
            gCLIcdDispatchTable[SLOT_clCreateKernel] = create_kernel;
        }"#;
    let sandbox = Sandbox::new();
    sandbox.put("prefix/lib/libGLESv2.so", &library(front).text("POCL", &pocl()));
    run_kernel(&sandbox).prints(&[
        "loader: clmux",
        "the front makes square",
        "Portable Computing Language: 256 squares are right",
    ]);
}

#[test]
fn ocl_icd_runs_a_kernel_on_our_backing_library() {
    let sandbox = Sandbox::new();
    sandbox.point("vendors/clmux.icd", sandbox.loader());
    let run =
        run_kernel(&sandbox).on_loader(&sandbox.copy("peer/libOpenCL.so.1", &machine::ocl_icd()));
    run.env("CLMUX_BACKEND", pocl()).prints(&[
        "loader: OpenCL ICD Loader",
        "Portable Computing Language: 256 squares are right",
    ]);
}

#[test]
#[ignore = "needs Intel's driver and libgles-dev; run by `cargo xtask test --all`"]
fn intels_driver_and_the_systems_libglesv2_have_nothing_to_offer_and_are_no_fault() {
    machine::packaged_file("libgles-dev", "/libGLESv2.so");
    let sandbox = Sandbox::new();
    sandbox.install_real("intel");
    sandbox.install("fake", &driver("fake").text("DEVICES", "gggg"));
    let outcome = sandbox.list().unchecked().logging("info").ok();
    assert_eq!(outcome.lines()[0], "fake");
    // A machine with an Intel GPU gets its platform instead.
    outcome.logs(if outcome.lines().len() == 1 {
        &["intel.icd", "no platforms"]
    } else {
        &["intel.icd", "took"]
    });
    assert!(outcome.logs(&["libGLESv2.so", "ordinary OpenGL ES"]).warnings().is_empty());
}

#[test]
fn a_child_that_is_forked_after_a_look_up_can_use_pocl() {
    let sandbox = Sandbox::new();
    ["pocl", "rusticl"].into_iter().for_each(|name| sandbox.install_real(name));
    let body = r#"int number = 1;
        clGetExtensionFunctionAddress("clGetKernelSubGroupInfoKHR"), clGetExtensionFunctionAddress("clSetContentSizeBufferPOCL");
        if (fork()) return wait(&number), number != 0;
        alarm(60);
        cl_context context = context_on(platform_at(0));
        cl_command_queue queue = clCreateCommandQueue(context, first_device(platform_at(0)), 0, NULL);
        SAY("%d", clEnqueueWriteBuffer(queue, clCreateBuffer(context, 0, 4, NULL, NULL), CL_TRUE, 0, 4, &number, 0, NULL, NULL))"#;
    sandbox.main(body).unchecked().prints(&["0"]);
}
