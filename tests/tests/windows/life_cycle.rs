//! Attaching, pinning and detaching.

use clmux_tests::{Build, driver, layer, library};

use crate::{VENDORS, Windows};

/// A program that loads OpenCL.dll by itself, and may ask it for the `count()` of platforms.
fn unlinked(body: &str) -> Build {
    Build::new(&format!(
        r#"#define UNLINKED
        #include "client.h"
        static cl_uint count(HMODULE loader) {{
            cl_uint count = 0;
            ((__typeof__(&clGetPlatformIDs))dlsym(loader, "clGetPlatformIDs"))(0, NULL, &count);
            return count;
        }}
        int main(int argc, char **argv) {{ {body}; }}"#
    ))
}

#[test]
fn attaching_loads_and_logs_nothing() {
    let windows = Windows::new();
    let telling = windows.put("d.dll", &driver("d").with(r#"ON_LOAD=SAY("driver")"#));
    windows.set(VENDORS, telling, "DWORD", "0");
    windows.point("layers/l.lay", windows.put("l.dll", &layer("l").with("OLD_ONLY")));
    let body = r#"HMODULE loader = LoadLibraryA(argv[1]); REQUIRE(loader);
        SAY("attached"); if (argc > 2) count(loader)"#;
    let run = windows.run(&unlinked(body)).arg(windows.loader()).logging("debug");
    assert_eq!(run.clone().prints(&["attached"]).stderr, "");
    let later = ["attached", "driver", "l starts by clInitLayer", "l sees clGetPlatformIDs"];
    run.arg("call").prints(&later);
}

#[test]
fn the_loader_its_drivers_and_its_layers_stay_however_often_they_are_freed() {
    let windows = Windows::new();
    windows.point("vendors/d.icd", windows.dll("d"));
    windows.point("layers/l.lay", windows.put("l.dll", &layer("l").with("ON_INIT=*slots = 0")));
    let body = r#"FreeLibrary(LoadLibraryA(argv[1]));
        HMODULE loader = GetModuleHandleA("OpenCL.dll");
        REQUIRE(loader && count(loader) == 1);
        for (char **name = (char *[]){"OpenCL.dll", "d.dll", "l.dll", NULL}; *name; name++) {
            for (int i = 0; i < 5; i++) FreeLibrary(GetModuleHandleA(*name));
            REQUIRE(GetModuleHandleA(*name));
        }
        SAY("%u", count(loader))"#;
    let run = windows.run(&unlinked(body)).arg(windows.loader());
    run.prints(&["l starts by clInitLayerWithProperties", "1", "l ends"]);
}

/// A DLL that calls its `last_words` from `DllMain` when detached, and from a static destructor.
fn late() -> Build {
    library(
        r#"#include "fake.h"
        EXPORT void (*last_words)(void);
        __attribute__((destructor)) static void destructor(void) { SAY("destructor"); last_words(); }
        BOOL WINAPI DllMain(HINSTANCE self, DWORD reason, void *exiting) {
            if (reason == DLL_PROCESS_DETACH) SAY("detach"), last_words();
            return TRUE;
        }"#,
    )
}

#[test]
fn calls_work_after_main_from_a_dll_that_is_detached_before_us_or_after() {
    let windows = Windows::new();
    windows.point("vendors/d.icd", windows.dll("d"));
    windows.point("layers/l.lay", windows.put("l.dll", &layer("l")));
    windows.put("late.dll", &late());
    let source = r#"#include "fake.h"
        static HMODULE loader;
        static cl_context context;
        #define CALL(name) ((__typeof__(&name))dlsym(loader, #name))
        static void retain(void) { SAY("%d", CALL(clRetainContext)(context)); }
        int main(int argc, char **argv) {
            LoadLibraryA(argv[1]), LoadLibraryA(argv[2]);
            loader = GetModuleHandleA("OpenCL.dll");
            context = CALL(clCreateContextFromType)(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL);
            *(void **)dlsym(GetModuleHandleA("late.dll"), "last_words") = retain;
            atexit(retain);
            FreeLibrary(loader);
        }"#;
    let (run, us, late) =
        (windows.run(&Build::new(source)), windows.loader(), windows.path("late.dll"));
    let (starts, seen) = ("l starts by clInitLayerWithProperties", "l sees clRetainContext");
    let hooked = [starts, seen, "0", "detach", seen, "0", "destructor", seen, "0", "l ends"];
    run.clone().args([&us, &late]).prints(&hooked);
    run.args([&late, &us]).prints(&[starts, seen, "0", "l ends", "detach", "0", "destructor", "0"]);
}

#[test]
fn the_first_call_may_come_from_another_dlls_attach_or_detach() {
    let windows = Windows::new();
    windows.point("vendors/d.icd", windows.dll("d"));
    let source = r#"#define UNLINKED
        #include "client.h"
        BOOL WINAPI DllMain(HINSTANCE self, DWORD reason, void *exiting) {
            if (reason == REASON) print_platforms();
            return TRUE;
        }"#;
    // Not from a detach at exit: by then Wine loads a driver without starting it.
    for reason in ["REASON=DLL_PROCESS_ATTACH", "REASON=DLL_PROCESS_DETACH"] {
        let dll = windows.put("hook.dll", &library(source).with(reason).linked());
        let run = windows.main("FreeLibrary(LoadLibraryA(argv[1]))").arg(dll);
        run.logging("debug").prints(&["d"]);
    }
}
