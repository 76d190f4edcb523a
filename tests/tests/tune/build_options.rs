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
fn a_query_gives_the_programs_own_in_a_child_and_long_after_a_release() {
    let body = r#"
        fflush(stdout);
        if (!fork()) {
            OK(clBuildProgram(program, 0, NULL, "-DA=1", NULL, NULL));
            say_options(program, NULL), fflush(stdout), _exit(0);
        }
        wait(NULL);
        OK(clBuildProgram(program, 0, NULL, "-DA=2", NULL, NULL));
        say_result(program), OK(clReleaseProgram(program));
        for (int i = 0; i < 17000; i++) clReleaseProgram(program_from(SOURCE));
        say_options(program, NULL)"#;
    with_options(&with_real("pocl"), "-DB=40", body).prints(&["[-DA=1]", "42", "[-DA=2]"]);
}

#[test]
fn a_links_callback_does_not_get_those_of_a_program_that_had_its_address() {
    let body = r#"
        OK(clCompileProgram(program, 0, NULL, "-DA=1", 0, NULL, NULL, NULL, NULL));
        for (int round = 0; round < 3; round++) {
            cl_program old[9];
            for (int i = 0; i < 9; i++) OK(clBuildProgram(old[i] = program_from(SOURCE), 0, NULL, "-DA=2", NULL, NULL));
            for (int i = 0; i < 9; i++) OK(clReleaseProgram(old[i]));
            OK(clReleaseProgram(clLinkProgram(context, 0, NULL, "", 1, &program, say_options, NULL, NULL)));
        }"#;
    with_options(&with_real("rusticl"), "-DB=40", body).prints(&["[]"; 3]);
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

#[test]
fn what_is_not_built_as_asked_is_said_on_stderr_unless_the_log_is_off() {
    let sandbox = with_real("pocl");
    let body = r#"for (int i = 0; i < 2; i++) OK(clBuildProgram(program, 0, NULL, "-DA=1 -DB=2", say_options, NULL))"#;
    let times_said = |run: Run| run.ok().stderr.matches(" is ignored").count();
    let is_said_once = |run: Run| {
        assert_eq!(times_said(run.clone().without("CLMUX_LOG")), 1);
        assert_eq!(times_said(run.clone().logging("error")), 1);
        assert_eq!(times_said(run.clone().env("CLMUX_LOG_FILE", "log")), 1);
        assert_eq!(times_said(run.logging("off")), 0);
    };
    is_said_once(with_options(&sandbox, "-no-such-option", body));
    is_said_once(with_options(&sandbox, "DA=1", body));
    sandbox.write("config/OpenCL/clmux.toml", "build_options = '-no-such-option'");
    is_said_once(with_options(&sandbox, "", body));
    std::fs::remove_file(sandbox.path("prefix/lib/libclmux_tune.so")).unwrap();
    is_said_once(with_options(&sandbox, "-w", body));
}

#[test]
fn a_driver_that_remembers_refused_options_never_gets_them_for_the_program() {
    let sandbox = Sandbox::new();
    let spiteful = clmux_tests::library(
        r#"#include "fake.h"
        static void *spoilt, *programs[9][9];
        static int count;
        static void *make(void **context, cl_uint n, void *texts, void *sizes, cl_int *error) {
            if (error) *error = CL_SUCCESS;
            return memcpy(programs[count++], context, 2 * sizeof *context);
        }
        static cl_int build(void *program, cl_uint n, void *devices, char *options) {
            if (options && strstr(options, "-cl-nv-")) return spoilt = program, CL_INVALID_BUILD_OPTIONS;
            return program == spoilt ? CL_BUILD_PROGRAM_FAILURE : CL_SUCCESS;
        }
        static cl_int about(void **program, cl_uint query, size_t size, void **value) { return *value = program, CL_SUCCESS; }
        #define ON_LOAD behaviour[SLOT_clCreateProgramWithSource] = make, behaviour[SLOT_clBuildProgram] = build, behaviour[SLOT_clGetProgramInfo] = about
        #include "fake_driver.c""#,
    );
    sandbox.install("fake", &spiteful);
    let body = r#"cl_device_id device = first_device(platform_at(0));
        cl_program program = clCreateProgramWithSource(context_on(platform_at(0)), 1, (const char *[]){""}, NULL, NULL);
        SAY("%d", clBuildProgram(program, 1, &device, "", NULL, NULL))"#;
    sandbox
        .main(body)
        .env("CLMUX_BUILD_OPTIONS", "-cl-nv-verbose")
        .prints(&["0"])
        .logs(&["is ignored"]);
}
