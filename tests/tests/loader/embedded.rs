//! Drivers that a program carries, through `clmux.h`.

use std::fs;

use clmux_tests::{Build, Run, Sandbox, driver, library, program};

use crate::between_healthy_drivers;

const FAKE_INSIDE: &str = "#define EMBEDDED\n#include \"fake_driver.c\"\n#include <clmux.h>\n";

/// A program with the fake's `table` inside, and `image(path)`, which reads a file into `bytes`.
fn carrying(sandbox: &Sandbox, body: &str) -> Run {
    let source = format!(
        r#"{FAKE_INSIDE}
        static char bytes[1 << 20];
        static size_t image(const char *path) {{
            FILE *file = fopen(path, "rb");
            size_t size = fread(bytes, 1, sizeof bytes, file);
            fclose(file);
            return size;
        }}
        int main(int argc, char **argv) {{ {body}; }}"#
    );
    sandbox.run(&program(&source).text("NAME", "inside").text("DEVICES", "g"))
}

fn plug_in_with_table(name: &str) -> Build {
    library(&format!("{FAKE_INSIDE}CLMUX_EMBED_TABLE({name}, table, sizeof table)"))
        .text("NAME", name)
        .linked()
}

fn plug_in_with_image(name: &str) -> Build {
    let bytes = fs::read(driver(name).flag("-s").path()).unwrap();
    let bytes = format!("{bytes:?}").replace('[', "{").replace(']', "}");
    let source = format!(
        "#include \"fake.h\"\n#include <clmux.h>\nstatic const unsigned char bytes[] = {bytes};\nCLMUX_EMBED_IMAGE({name}, bytes, 0)"
    );
    library(&source).linked()
}

#[test]
fn a_table_registered_before_the_first_listing_starts_no_discovery_and_comes_last() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &driver("a").with(r#"ON_LOAD=SAY("discovery")"#));
    let body = r#"SAY("%d", clmuxRegisterTable("mine", table, sizeof table)); print_platforms()"#;
    let outcome =
        carrying(&sandbox, body).logging("info").prints(&["0", "discovery", "a", "inside"]);
    outcome.logs(&["took driver mine (from the program)"]);
}

#[test]
fn after_unregistering_its_handles_are_invalid_and_it_is_never_called() {
    let body = r#"REQUIRE(platform_count() == 0 && clmuxRegisterTable("mine", table, sizeof table) == CL_SUCCESS);
        cl_platform_id platform = platform_at(0);
        cl_context context = context_on(platform);
        REQUIRE(clRetainContext(context) == CL_SUCCESS && clGetExtensionFunctionAddress("clWhoseFAKE"));
        REQUIRE(clmuxUnregister("mine") == CL_SUCCESS);
        record.echo = 1; record.slot = -1;
        SAY("%u %d %d", platform_count(), clRetainContext(context), clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, NULL, &(cl_uint){0}));
        REQUIRE(!clGetExtensionFunctionAddress("clWhoseFAKE") && record.slot == -1);
        record.echo = 0;
        REQUIRE(clmuxRegisterTable("mine", table, sizeof table) == CL_SUCCESS);
        print_platforms()"#;
    carrying(&Sandbox::new(), body).prints(&["0 -34 -32", "inside"]);
}

#[test]
fn a_table_is_read_only_as_far_as_its_size() {
    let body = r#"REQUIRE(clmuxRegisterTable("mine", table, SLOT_clFinish * sizeof *table) == CL_SUCCESS);
        void *object = context_on(platform_at(0));
        SAY("%d %d", clFlush(object), clFinish(object))"#;
    carrying(&Sandbox::new(), body).prints(&["0 -59"]);
}

#[test]
fn bad_arguments_and_names_are_refused() {
    let body = r#"static void *empty[SLOTS];
        SAY("%d %d %d", clmuxRegisterTable(NULL, table, sizeof table), clmuxRegisterTable("", table, sizeof table), clmuxRegisterTable("x", NULL, 8));
        SAY("%d %d %d", clmuxRegisterTable("x", table, 0), clmuxRegisterImage("x", NULL, 8), clmuxUnregister("x"));
        SAY("%d", clmuxRegisterTable("x", empty, sizeof empty));
        SAY("%d", clmuxRegisterTable("x", table, sizeof table));
        SAY("%d", clmuxRegisterTable("x", table, sizeof table))"#;
    carrying(&Sandbox::new(), body).prints(&["-30 -30 -30", "-30 -30 -30", "-1001", "0", "-30"]);
}

#[test]
fn it_obeys_the_choice_of_drivers_and_devices() {
    let sandbox = between_healthy_drivers();
    let body = r#"REQUIRE(clmuxRegisterTable("mine", table, sizeof table) == CL_SUCCESS);
        print_platforms(); REQUIRE(clmuxUnregister("mine") == CL_SUCCESS)"#;
    let with = |name, value| carrying(&sandbox, body).env(name, value).logging("warn");
    assert_eq!(with("CLMUX_DRIVERS", "z,mine,a").prints(&["z", "inside", "a"]).stderr, "");
    with("CLMUX_DRIVERS", "!mine").prints(&["a", "z"]);
    with("CLMUX_DEVICES", "gpu").prints(&["inside"]);
}

#[test]
fn variables_that_are_set_after_a_registration_still_count() {
    let body = r#"REQUIRE(clmuxRegisterTable("mine", table, sizeof table) == CL_SUCCESS);
        #ifdef _WIN32
        #define setenv(name, value, unused) SetEnvironmentVariableA(name, value)
        #endif
        setenv("CLMUX_DRIVERS", "!a", 1), setenv("CLMUX_DEVICES", "all", 1), print_platforms()"#;
    carrying(&between_healthy_drivers(), body).prints(&["z", "inside"]);
}

/// The source of a module that carries the fake, and lists the platforms in a destructor.
fn listing_last(includes: &str) -> String {
    format!(
        "{includes}{FAKE_INSIDE}__attribute__((destructor)) static void last(void) {{ print_platforms(); }}
        CLMUX_EMBED_TABLE(mine, table, sizeof table)\n"
    )
}

#[test]
#[cfg_attr(wine, ignore = "there the macro cannot tell a program from a DLL")]
fn the_macro_keeps_a_driver_for_a_plug_ins_destructors_and_for_all_of_a_programs_life() {
    let sandbox = Sandbox::new();
    let plug_in = library(&listing_last("#define UNLINKED\n#include \"client.h\"\n")).linked();
    let unloading = sandbox.main("dlclose(dlopen(argv[1], RTLD_NOW)), print_platforms()");
    unloading.arg(plug_in.path()).prints(&["fake"]);

    let late = library(
        r#"#define UNLINKED
        #include "client.h"
        __attribute__((destructor)) static void hook(void) { print_platforms(); }"#,
    );
    let carrier = program(&(listing_last("") + "int main(void) {}")).flag(late.linked().path());
    sandbox.run(&carrier).prints(&["fake", "fake"]);
}

#[test]
fn images_load_with_or_without_a_size_one_after_another_and_leave_nothing() {
    let sandbox = Sandbox::new();
    let body = r#"platform_count(); footprint();
        struct footprint before = footprint();
        for (int i = 1; i < argc; i++) {
            size_t size = image(argv[i]);
            REQUIRE(clmuxRegisterImage("mine", bytes, i % 2 ? size : 0) == CL_SUCCESS);
            memset(bytes, 0, size);
            print_platforms();
            REQUIRE(clmuxUnregister("mine") == CL_SUCCESS);
        }
        SAY("%ld left", footprint().descriptors - before.descriptors)"#;
    let images = [driver("one"), driver("two").with("ICD2"), driver("three").with("ANGLE")];
    carrying(&sandbox, body)
        .args(images.map(|image| image.path()))
        .prints(&["one", "two", "three", "0 left"]);
}

#[test]
fn an_image_that_cannot_be_unmapped_is_not_taken_for_the_next() {
    let body = r#"for (int i = 1; i < argc; i++) {
            REQUIRE(clmuxRegisterImage("mine", bytes, image(argv[i])) == CL_SUCCESS);
            print_platforms(); clmuxUnregister("mine");
        }"#;
    let pin =
        "-DON_LOAD=GetModuleHandleExA(5 /* pinned, by address */, (void *)table, &(HMODULE){0})";
    let sticky = driver("sticky").flag(if cfg!(wine) { pin } else { "-Wl,-z,nodelete" });
    let images = [sticky.path(), driver("next").path()];
    carrying(&Sandbox::new(), body).args(images).prints(&["sticky", "next"]);
}

#[test]
fn a_bad_image_gives_an_error_and_a_reason() {
    let sandbox = Sandbox::new();
    let good = fs::read(driver("x").flag("-s").path()).unwrap();
    let mut foreign = good.clone();
    let (at, machine, other) = if cfg!(wine) {
        (usize::from(good[0x3C]) + 4, 0xAA64_u16, "Arm")
    } else {
        (18, 243, "RISC-V")
    };
    foreign[at..at + 2].copy_from_slice(&machine.to_le_bytes());
    let no_driver = fs::read(library("int x;").path()).unwrap();
    let cases = [
        (&good[..good.len() - 1], "-42", "cut short"),
        (&foreign, "-42", other),
        (b"text", "-42", "not a shared library"),
        (&no_driver, "-1001", "not an OpenCL driver"),
    ];
    // The image ends at the edge of readable memory, where only its headers tell its size.
    let body = r#"size_t size = image(argv[1]);
        char *pages = mmap(NULL, 2 * sizeof bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        mprotect(pages + sizeof bytes, sizeof bytes, PROT_NONE);
        char *start = memcpy(pages + sizeof bytes - size, bytes, size);
        SAY("%d", clmuxRegisterImage("mine", start, argc > 2 ? size : 0)); REQUIRE(platform_count() == 0)"#;
    for (bytes, status, cause) in cases {
        let run = carrying(&sandbox, body).arg(sandbox.write("image", bytes)).logging("warn");
        run.clone().prints(&[status]).warns_once(&["mine", cause]);
        run.arg("sized").prints(&[status]).warns_once(&["mine", cause]);
    }
}

#[test]
#[cfg_attr(qemu, ignore = "qemu adds mappings of its own for each library that is loaded")]
fn plug_ins_come_and_go_many_times_and_leave_nothing() {
    let sandbox = between_healthy_drivers();
    let plug_ins = [
        sandbox.put("t.so", &plug_in_with_table("t")),
        sandbox.put("i.so", &plug_in_with_image("i")),
    ];
    let body = r#"struct footprint settled;
        for (int round = 0; round < 100; round++) {
            void *first = dlopen(argv[1], RTLD_NOW), *second = dlopen(argv[2], RTLD_NOW);
            if (round == 99) print_platforms();
            cl_platform_id gone = platform_at(2);
            REQUIRE(platform_count() == 4 && clRetainContext(context_on(gone)) == CL_SUCCESS);
            dlclose(first);
            REQUIRE(platform_count() == 3 && !dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD));
            REQUIRE(clGetDeviceIDs(gone, CL_DEVICE_TYPE_ALL, 0, NULL, &(cl_uint){0}) == CL_INVALID_PLATFORM);
            dlclose(second);
            REQUIRE(platform_count() == 2);
            if (round == 49) SAY("half"), settled = footprint();
        }
        struct footprint now = footprint();
        SAY("%ld %ld %d", now.descriptors - settled.descriptors, now.mappings - settled.mappings, now.heap - settled.heap < 4096)"#;
    sandbox.main(body).args(plug_ins).unchecked().prints(&["half", "a", "z", "t", "i", "0 0 1"]);
}

#[test]
fn plug_ins_load_on_several_threads_while_another_discovers_and_calls() {
    let sandbox = Sandbox::new();
    sandbox.install("slow", &driver("slow").with("ON_LIST_PLATFORMS=usleep(20000)"));
    sandbox.install("z", &driver("z"));
    let source = r#"static void *cycle(void *path) {
            for (int round = 0; round < 30; round++) dlclose(dlopen(path, RTLD_NOW));
            return dlopen(path, RTLD_NOW);
        }
        int main(int argc, char **argv) {
            pthread_t threads[9];
            for (int i = 1; i < argc; i++) pthread_create(&threads[i], NULL, cycle, argv[i]);
            for (int i = 0; i < 1000; i++) REQUIRE(clRetainContext(context_on(platform_at(i % 2))) == CL_SUCCESS);
            for (int i = 1; i < argc; i++) pthread_join(threads[i], NULL);
            SAY("%u", platform_count());
        }"#;
    let plug_ins = [
        plug_in_with_table("t"),
        plug_in_with_table("u"),
        plug_in_with_image("i"),
        plug_in_with_image("j"),
    ];
    sandbox.run(&program(source)).args(plug_ins.map(|plug_in| plug_in.path())).prints(&["6"]);
}

#[test]
fn new_names_and_new_addresses_take_no_more_memory_and_stale_handles_stay_invalid() {
    let body = r#"static void *tables[1500][SLOTS];
        long settled = 0;
        for (int round = 0; round < LENGTH(tables); round++) {
            char name[20];
            sprintf(name, "driver%d", round);
            point_objects_at(memcpy(tables[round], table, sizeof table));
            REQUIRE(clmuxRegisterTable(name, table, sizeof table) == CL_SUCCESS && platform_count() == 3);
            REQUIRE(clRetainContext(context_on(platform_at(2))) == CL_SUCCESS && clmuxUnregister(name) == CL_SUCCESS);
            if (round == 99) settled = footprint().heap;
        }
        SAY("%d %d", footprint().heap - settled < 4096, clRetainContext((void *)(void *[]){tables[500]}))"#;
    let sandbox = between_healthy_drivers();
    carrying(&sandbox, body).unchecked().prints(&["1 -34"]);
}

#[test]
#[cfg_attr(any(qemu, wine), ignore = "Windows has no fork, and qemu's is not safe among threads")]
fn a_child_that_is_forked_while_another_thread_registers_can_register_too() {
    let source = format!(
        r#"{FAKE_INSIDE}
        static char bytes[1 << 20];
        static size_t size;
        static _Atomic int stop;
        static int cycle(const char *name) {{
            return clmuxRegisterTable(name, table, sizeof table) || !platform_count() || clmuxUnregister(name) ||
                   clmuxRegisterImage(name, bytes, size) || clmuxUnregister(name);
        }}
        static void *churn(void *unused) {{
            while (!stop) if (cycle("parent")) abort();
            return NULL;
        }}
        int main(int argc, char **argv) {{
            pthread_t thread;
            size = read(open(argv[1], O_RDONLY), bytes, sizeof bytes);
            platform_count(), pthread_create(&thread, NULL, churn, NULL);
            for (int round = 0, status; round < 200; round++) {{
                if (!fork()) alarm(60), _exit(cycle("child"));
                if (wait(&status) < 0 || status) abort();
            }}
            stop = 1;
            pthread_join(thread, NULL);
        }}"#
    );
    let sandbox = between_healthy_drivers();
    sandbox.run(&program(&source)).arg(driver("image").path()).unchecked().ok();
}
