//! Every function, on every path.

use clmux_tests::{Build, Run, Sandbox, driver, library};

/// All 150 slots but the 3 that the loader answers, with the 19 extension functions that are
/// exported tried both as linked and as fetched by name.
const ALL: &str = "166 checked";

fn sweep(sandbox: &Sandbox, arguments: &[&str]) -> Run {
    sandbox.run(&Build::new(r#"#include "sweep.c""#).linked()).args(arguments)
}

fn both_generations() -> [Build; 2] {
    let newest = driver("swept").text("VERSION", "OpenCL 3.1");
    [newest.clone(), newest.with("ICD2")]
}

#[test]
fn the_only_driver_gets_every_call_on_the_fast_path() {
    for swept in both_generations() {
        let sandbox = Sandbox::new();
        sandbox.install("swept", &swept);
        sweep(&sandbox, &["forward"]).prints(&[ALL]);
    }
}

#[test]
fn one_of_two_drivers_gets_every_call_before_any_context_as_the_first_in_use_and_as_the_second() {
    for swept in both_generations() {
        let sandbox = Sandbox::new();
        sandbox.install("other", &driver("other"));
        sandbox.install("swept", &swept);
        for contexts in ["0", "1", "2"] {
            sweep(&sandbox, &["forward", contexts]).prints(&[ALL]);
        }
    }
}

#[test]
fn every_call_passes_through_an_empty_layer() {
    let empty = library(
        r#"#include "fake.h"
        EXPORT cl_int CL_API_CALL clGetLayerInfo(cl_uint query, size_t size, void *value, size_t *size_ret) {
            return answer(&(cl_uint){100}, 4, size, value, size_ret);
        }
        EXPORT cl_int CL_API_CALL clInitLayer(cl_uint n, void *beneath, cl_uint *slots, void **own) {
            static void *table[SLOTS];
            *slots = SLOTS, *own = table;
            return CL_SUCCESS;
        }"#,
    );
    for swept in both_generations() {
        let sandbox = Sandbox::new();
        sandbox.install("swept", &swept);
        let run = sweep(&sandbox, &["forward", "1"])
            .env("OPENCL_LAYERS", sandbox.put("empty.so", &empty));
        run.logging("info").prints(&[ALL]).logs(&["took layer"]);
    }
}

#[test]
fn a_plain_back_end_gets_every_call() {
    let sandbox = Sandbox::new();
    let plain = sandbox.put("plain.so", &driver("plain").with("PLAIN"));
    sweep(&sandbox, &["forward", "1"]).env("CLMUX_BACKEND", plain).prints(&[ALL]);
}

#[test]
fn a_null_object_gives_its_own_error_with_the_fast_path_open_or_closed() {
    let sandbox = Sandbox::new();
    sandbox.install("swept", &driver("swept"));
    // Less the 6 calls in which NULL means the default platform.
    sweep(&sandbox, &["null"]).prints(&["160 checked"]);
    sandbox.install("other", &driver("other"));
    sweep(&sandbox, &["null"]).prints(&["160 checked"]);
}

#[test]
fn what_a_driver_lacks_is_an_invalid_operation() {
    for swept in both_generations() {
        let sandbox = Sandbox::new();
        sandbox.install("swept", &swept.with("ON_LOAD=keep_only_the_basics()"));
        // Less the 6 that the fake needs to be a driver at all.
        sweep(&sandbox, &["lacking"]).prints(&["160 checked"]);
        sandbox.install("other", &driver("other"));
        sweep(&sandbox, &["lacking"]).prints(&["160 checked"]);
    }
}

/// The fast path's gate looks at the low 32 bits alone.
#[test]
#[cfg_attr(cross, ignore = "it needs Linux's mmap, and addresses of 64 bits")]
fn an_object_at_a_multiple_of_4_gib_is_not_taken_for_null() {
    let sandbox = Sandbox::new();
    sandbox.install("fake", &driver("fake"));
    let body = r#"size_t step = 1UL << 32;
        char *room = mmap(NULL, step + 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        REQUIRE(room != MAP_FAILED);
        void **object = (void **)(room + -(uintptr_t)room % step);
        REQUIRE(mprotect(object, 4096, PROT_READ | PROT_WRITE) == 0);
        *object = *(void **)context_on(platform_at(0));
        REQUIRE(clFinish((cl_command_queue)object) == CL_SUCCESS)"#;
    sandbox.main(body).ok();
}

#[test]
fn an_object_with_an_unannounced_table_goes_through_that_table() {
    let sandbox = Sandbox::new();
    sandbox.install("fake", &driver("fake"));
    sandbox
        .run(&clmux_tests::program(
            r#"static cl_int CL_API_CALL finish(cl_command_queue queue) { return 77; }
            int main(void) {
                context_on(platform_at(0));
                void *table[SLOTS] = {[SLOT_clFinish] = finish}, *object[] = {table}, *hollow[] = {NULL};
                SAY("%d %d %d", clFinish((void *)object), clFlush((void *)object), clFlush((void *)hollow));
            }"#,
        ))
        .prints(&["77 -59 -36"]);
}

/// The two platforms share a first word, but the second has no `clRetainContext`.
fn unequal_twins() -> Build {
    let lack =
        r#"ON_ICD2_FUNCTION=if (platform == &platforms[1] && IS("clRetainContext")) return NULL"#;
    driver("twin").with("ICD2").with("PLATFORMS=2").with(lack)
}

#[test]
fn icd2_platforms_that_share_a_first_word_keep_their_own_functions() {
    let sandbox = Sandbox::new();
    sandbox.install("twins", &unequal_twins());
    let body = r#"cl_context a = context_on(platform_at(0)), b = context_on(platform_at(1));
        SAY("%d %d", clRetainContext(a), clRetainContext(b))"#;
    sandbox.main(body).prints(&["0 -59"]);
}

#[test]
fn dispatch_data_that_a_second_loader_replaced_is_followed() {
    let sandbox = Sandbox::new();
    sandbox.install("twins", &unequal_twins());
    let second_loader = sandbox.copy("second/libOpenCL.so.1", &sandbox.loader());
    let body = r#"cl_context a = context_on(platform_at(0)), b = context_on(platform_at(1));
        void *ours = ((void **)a)[1];
        __typeof__(&clGetPlatformIDs) list = dlsym(dlopen(argv[1], RTLD_NOW), "clGetPlatformIDs");
        REQUIRE(list(0, NULL, &(cl_uint){0}) == CL_SUCCESS && ((void **)a)[1] != ours);
        SAY("%d %d", clRetainContext(a), clRetainContext(b))"#;
    sandbox.main(body).arg(second_loader).prints(&["0 -59"]);
}
