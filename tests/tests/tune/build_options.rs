//! `CLMUX_BUILD_OPTIONS`

use clmux_tests::{Run, Sandbox};

use crate::support::{Tuning, scene, with_real};

const HELPERS: &str = r#"
static const char *SOURCE = "kernel void add(global int *a, int b) { *a = A + B; }";
static void say_options(cl_program program, void *unused) {
    char options[99] = "";
    OK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_OPTIONS, sizeof options, options, NULL));
    SAY("[%s]", options);
}
static void say_result(cl_program program) {
    kernel = clCreateKernel(program, "add", NULL);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(clSetKernelArg(kernel, 1, sizeof(int), &(int){0}));
    launch(), SAY("%d", first_number());
}"#;

fn with_options(sandbox: &Sandbox, options: &str, body: &str) -> Run {
    let program = scene(HELPERS, &format!("set_up(); program = program_from(SOURCE); {body}"));
    sandbox.real(&program).env("CLMUX_BUILD_OPTIONS", options)
}

#[test]
fn builds_and_compiles_get_them_and_a_query_does_not() {
    let body = r#"
        OK(clBuildProgram(program, 0, NULL, "-DA=1  -w", say_options, NULL));
        say_result(program);
        /* The kernel makes the driver refuse this, and then keeps the program alive. */
        REQUIRE(clBuildProgram(program, 0, NULL, "-DA=9", NULL, NULL) == CL_INVALID_OPERATION);
        OK(clReleaseProgram(program));
        say_options(program, NULL);

        program = program_from(SOURCE);
        OK(clCompileProgram(program, 1, &device, "-DA=2", 0, NULL, NULL, NULL, NULL));
        say_options(program, NULL);
        say_result(clLinkProgram(context, 0, NULL, NULL, 1, &program, NULL, NULL, NULL));

        program = program_from("kernel void add(global int *a, int b) { *a = B; }");
        OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
        say_options(program, NULL), say_result(program)"#;
    for driver in ["pocl", "rusticl"] {
        let expected = ["[-DA=1  -w]", "41", "[-DA=1  -w]", "[-DA=2]", "42", "[]", "40"];
        let sandbox = with_real(driver);
        let outcome = with_options(&sandbox, " -DB=40\r\n-cl-std=CL1.2\n", body).prints(&expected);
        assert!(outcome.warnings().is_empty(), "{outcome}");
    }
}

#[test]
fn ours_beat_the_programs_and_a_failure_names_them() {
    let body = r#"
        OK(clBuildProgram(program, 0, NULL, "-cl-std=CL1.2 -DA=0 -DB=__OPENCL_C_VERSION__", NULL, NULL));
        say_result(program);
        program = program_from(SOURCE);
        SAY("%d", clBuildProgram(program, 0, NULL, "-DA=0", NULL, NULL));
        say_options(program, NULL)"#;
    with_options(&with_real("pocl"), "-cl-std=CL1.1", body)
        .prints(&["110", "-11", "[-DA=0]"])
        .warns_once(&["a build has failed", "CLMUX_BUILD_OPTIONS=-cl-std=CL1.1"]);
}

#[test]
fn options_that_the_driver_refuses_are_ignored_and_the_programs_own_still_fail() {
    let body = r#"
        SAY("%d", clBuildProgram(program, 0, NULL, "-own-mistake", NULL, NULL));
        OK(clBuildProgram(program, 0, NULL, "-DA=1 -DB=2", NULL, NULL));
        say_result(program)"#;
    let sandbox = with_real("pocl");
    let outcome = with_options(&sandbox, "-no-such-option", body).prints(&["-43", "3"]);
    outcome.logs(&["CLMUX_BUILD_OPTIONS=-no-such-option is ignored: the driver refuses it"]);
}
