//! Whatever a build's callback does, a launch runs the code that the program's own kernel has.

use crate::support::{Machine, scene_with};

/// The kernel stores `V`, which is 2 in the build that each test ends by launching.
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

#[track_caller]
fn stores_two(drivers: &[&str], callback: &str, body: &str) {
    let program = scene_with(
        &format!("{DEFINITIONS} {callback}"),
        &format!(
            r#"sem_init(&done, 0, 0), program = program_from(KERNEL);
            {body};
            if (!kernel) kernel = clCreateKernel(program, "k", NULL);
            set(kernel, 0, a), launch(queue, kernel, 1, NO_EVENTS), read_all(queue, a, NO_EVENTS);
            SAY("%d", numbers[0])"#
        ),
    );
    for driver in drivers {
        let machine = Machine::with(driver);
        machine.plain(program.path()).prints(&["2"]);
        machine.checked(&[], &program).prints(&["2"]).logs(&["1 launch was checked inside"]);
    }
}

const BOTH: &[&str] = &["pocl", "rusticl"];

#[test]
fn it_makes_a_kernel_of_the_second_build() {
    stores_two(
        BOTH,
        r#"CALLBACK(kernel = clCreateKernel(built, "k", NULL))"#,
        r#"build("-DV=1", NULL), build("-DV=2", then)"#,
    );
}

#[test]
fn it_builds_again() {
    stores_two(BOTH, r#"CALLBACK(build("-DV=2", NULL))"#, r#"build("-DV=1", then)"#);
}

#[test]
fn it_changes_a_header() {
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
fn it_takes_the_binary_of_the_second_build() {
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
fn it_links_what_the_second_compilation_made() {
    stores_two(
        &["pocl"],
        r#"CALLBACK(program = clLinkProgram(context, 1, &device, "", 1, &built, NULL, NULL, NULL))"#,
        r#"compile("-DV=1", NULL), compile("-DV=2", then)"#,
    );
}

#[test]
fn that_of_a_link_compiles_the_part_again() {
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
