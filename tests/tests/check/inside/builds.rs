//! However a program is built, a launch runs the code that its own kernel has.

use clmux_tests::Build;

use crate::support::{Machine, scene_with};

/// The kernel stores `V`.
const DEFINITIONS: &str = r#"
#include <semaphore.h>
#define KERNEL "kernel void k(global int *a) { a[0] = V; }"
#define CALLBACK(...) static void CL_CALLBACK then(cl_program built, void *unused) { __VA_ARGS__; sem_post(&done); }
static sem_t done;
static cl_kernel kernel;
static void build(const char *options, void (CL_CALLBACK *then)(cl_program, void *)) {
    REQUIRE(clBuildProgram(program, 1, &device, options, then, NULL) == CL_SUCCESS);
    if (then) sem_wait(&done);
}
static void compile(const char *options, void (CL_CALLBACK *then)(cl_program, void *)) {
    REQUIRE(clCompileProgram(program, 1, &device, options, 0, NULL, NULL, then, NULL) == CL_SUCCESS);
    if (then) sem_wait(&done);
}
static void write_header(const char *text) {
    FILE *file = fopen("v.h", "w");
    fputs(text, file), fclose(file);
}
"#;

fn launching(callback: &str, body: &str) -> Build {
    scene_with(
        &format!("{DEFINITIONS} {callback}"),
        &format!(
            r#"sem_init(&done, 0, 0), program = program_from(KERNEL);
            {body};
            if (!kernel) kernel = clCreateKernel(program, "k", NULL);
            set(kernel, 0, a), launch(queue, kernel, 1, NO_EVENTS), read_all(queue, a, NO_EVENTS);
            SAY("%d", numbers[0])"#
        ),
    )
}

#[track_caller]
fn stores_two(drivers: &[&str], callback: &str, body: &str) {
    let program = launching(callback, body);
    for driver in drivers {
        let machine = Machine::with(driver);
        machine.plain(program.path()).prints(&["2"]);
        machine.checked(&[], &program).prints(&["2"]).logs(&["1 launch was checked inside"]);
    }
}

const BOTH: &[&str] = &["pocl", "rusticl"];

#[test]
fn a_callback_makes_a_kernel_of_the_second_build() {
    stores_two(
        BOTH,
        r#"CALLBACK(kernel = clCreateKernel(built, "k", NULL))"#,
        r#"build("-DV=1", NULL), build("-DV=2", then)"#,
    );
}

#[test]
fn a_callback_builds_again() {
    stores_two(BOTH, r#"CALLBACK(build("-DV=2", NULL))"#, r#"build("-DV=1", then)"#);
}

#[test]
fn a_callback_changes_a_header() {
    // The test of a driver's macro makes the rewriter read the header a second time.
    stores_two(
        BOTH,
        r##"CALLBACK(write_header("#define V 3\n"))"##,
        r##"write_header("#define V 2\n");
        program = program_from("#include \"v.h\"\n#ifdef cl_khr_fp16\n#endif\n" KERNEL);
        build("-I .", then)"##,
    );
}

#[test]
fn a_callback_takes_the_binary_of_the_second_build() {
    stores_two(
        &["pocl"],
        "static size_t size;
        static unsigned char *binary;
        CALLBACK(
            clGetProgramInfo(built, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL), binary = malloc(size);
            clGetProgramInfo(built, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL))",
        r#"build("-DV=1", NULL), build("-DV=2", then);
        program = clCreateProgramWithBinary(context, 1, &device, &size, (const unsigned char **)&binary, NULL, NULL);
        build("", NULL)"#,
    );
}

#[test]
fn a_callback_links_what_the_second_compilation_made() {
    stores_two(
        &["pocl"],
        r#"CALLBACK(program = clLinkProgram(context, 1, &device, "", 1, &built, NULL, NULL, NULL))"#,
        r#"compile("-DV=1", NULL), compile("-DV=2", then)"#,
    );
}

#[test]
fn a_links_callback_compiles_the_part_again() {
    stores_two(
        &["pocl"],
        r#"CALLBACK(compile("-DV=3", NULL))"#,
        r#"compile("-DV=2", NULL);
        cl_program linked = clLinkProgram(context, 1, &device, "", 1, &program, then, NULL, NULL);
        sem_wait(&done), program = linked"#,
    );
}

#[test]
fn a_build_that_is_turned_down_leaves_the_last_one() {
    stores_two(
        &["pocl"],
        "CALLBACK()",
        r#"build("-DV=2", NULL), clCreateKernel(program, "k", NULL);
        REQUIRE(clBuildProgram(program, 1, &device, "-DV=3", then, NULL) == CL_INVALID_OPERATION)"#,
    );
}

#[test]
fn the_same_build_twice_is_checked() {
    stores_two(BOTH, "", r#"build("-DV=2", NULL), build("-DV=2", NULL)"#);
}

/// Drivers differ in whether these store 1 or 2.
fn a_driver_may_keep_old_code(machine: &Machine, stored: &str) {
    for body in [
        r#"compile("-DV=1", NULL), build("-DV=2", NULL)"#,
        r##"program = program_from("#include \"v.h\"\n" KERNEL);
        write_header("#define V 1\n"), build("-I .", NULL);
        write_header("#define V 2\n"), build("-I .", NULL), build("-I .", NULL)"##,
    ] {
        let program = launching("", body);
        machine.plain(program.path()).prints(&[stored]);
        machine.checked(&[], &program).prints(&[stored]).logs(&["may have kept its old code"]);
    }
}

#[test]
fn pocl_compiles_again() {
    a_driver_may_keep_old_code(&Machine::with("pocl"), "2");
}

#[test]
#[ignore = "needs Intel's CPU runtime; run by `cargo xtask test --all`"]
fn intels_cpu_runtime_keeps_the_old_code() {
    a_driver_may_keep_old_code(&Machine::with_client("intel"), "1");
}
