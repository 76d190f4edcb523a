//! The mistakes that the kit meets as it runs, by way of `careless.rs`.

use clmux_tests::{Build, Outcome, Run, Sandbox, program};

use crate::example;

/// `buffer` holds a megabyte that begins with 7.
fn scene(body: &str) -> Build {
    program(&format!(
        r#"static cl_event gate;
        static void *open_gate(void *nothing) {{ usleep(200000), clSetUserEventStatus(gate, CL_COMPLETE); return NULL; }}
        static void built(cl_program program, void *number) {{ SAY("%d", *(int *)number); }}
        int main(void) {{
        static int numbers[1 << 18] = {{7}};
        cl_context context = context_on(platform_at(0));
        cl_command_queue queue = clCreateCommandQueue(context, first_device(platform_at(0)), 0, NULL);
        cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof numbers, numbers, NULL);
        cl_program program = clCreateProgramWithSource(context, 1, &(const char *){{"kernel void k() {{}}"}}, NULL, NULL);
        gate = clCreateUserEvent(context, NULL);
        {body}; }}"#
    ))
    .flag("-Wno-unused")
}

fn with_layer(sandbox: &Sandbox, run: Run, mistake: &str) -> Run {
    sandbox.install_real("pocl");
    run.unchecked().env("OPENCL_LAYERS", example("careless")).env("MISTAKE", mistake)
}

#[track_caller]
fn survives(mistake: &str, body: &str, lines: &[&str]) -> Outcome {
    let sandbox = Sandbox::new();
    with_layer(&sandbox, sandbox.run(&scene(body)), mistake).prints(lines)
}

#[track_caller]
fn is_stopped(mistake: &str, body: &str, lines: &[&str], reason: &str) {
    survives(mistake, body, lines).logs(&[reason]).logs(&["careless: the layer has failed"]);
}

#[test]
fn a_staging_that_is_dropped_under_a_pending_read_outlasts_it() {
    // The allocator unmaps so large a block, and the second one would then take its place.
    let body = r#"clEnqueueMigrateMemObjects(queue, 1, &buffer, 0, 1, &gate, NULL);
        volatile char *second = calloc(1, (1 << 20) + 4096);
        open_gate(NULL), clFinish(queue);
        int sum = 0;
        for (int i = 0; i < (1 << 20) + 4096; i++) sum += second[i];
        SAY("%d", sum)"#;
    for mistake in ["staging", "pinned"] {
        assert_eq!(survives(mistake, body, &["0"]).stderr, "copied: false\n");
    }
}

#[test]
fn a_blocking_read_has_ended_however_the_layer_waits() {
    let body = r#"int number = 0;
        pthread_create(&(pthread_t){0}, NULL, open_gate, NULL);
        REQUIRE(!clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &number, 1, &gate, NULL));
        SAY("%d", number)"#;
    assert_eq!(survives("impatient", body, &["7"]).stderr, "");
    is_stopped("failing", body, &["7"], "while it waits");
}

#[test]
fn neither_a_cast_nor_a_query_makes_a_handle_of_something_else() {
    assert_eq!(survives("handles", "clFinish(queue)", &[]).stderr, "[0, 0] [Err(-30), Err(-30)]\n");
}

#[test]
fn the_programs_pointers_for_binaries_cannot_be_written_over() {
    let body = r#"size_t size;
        clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
        clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
        void *binary = malloc(size);
        SAY("%d", clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL))"#;
    survives("binaries", body, &["0"]).logs(&["written: false"]);
    survives("whole", body, &["0"]).logs(&["Err(-30)"]);
}

#[test]
fn a_query_is_answered_though_the_layer_fails_with_the_answer_in_hand() {
    let body = r#"size_t size = 0;
        clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, NULL), SAY("%zu", size)"#;
    is_stopped("elsewhere", body, &["1048576"], "before it answers");
}

#[test]
fn a_callback_gets_only_the_programs_own_data() {
    let body = "clBuildProgram(program, 0, NULL, NULL, built, numbers)";
    is_stopped("user_data", body, &["7"], "pfn_notify is neither NULL nor as the program gave it");
}

#[test]
fn a_context_gets_no_made_up_platform() {
    let body =
        r#"SAY("%d", !!clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL))"#;
    is_stopped("properties", body, &["1"], "properties is neither NULL nor as the program gave it");
}

#[test]
fn a_release_reaches_the_driver_once() {
    let body = r#"cl_uint count;
        clRetainMemObject(buffer), clRetainMemObject(buffer), clReleaseMemObject(buffer);
        clGetMemObjectInfo(buffer, CL_MEM_REFERENCE_COUNT, sizeof count, &count, NULL);
        SAY("%u", count)"#;
    for mistake in ["twice", "early"] {
        is_stopped(mistake, body, &["2"], "clReleaseMemObject may be forwarded only once");
    }
}

#[test]
fn the_program_gets_no_object_of_another_kind() {
    let body = r#"size_t size;
        clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, NULL), SAY("%zu", size)"#;
    is_stopped("kind", body, &["1048576"], "another kind of result");
}

#[test]
fn a_name_that_no_function_has_is_told() {
    is_stopped("typo", "", &[], "no OpenCL function has a parameter called \"sise\"");
}

#[test]
fn each_hook_that_is_implemented_but_has_no_calls_is_told() {
    let told = ["before", "intercept"].map(|hook| {
        format!(
            "careless: `Layer::{hook}` is implemented, but `start` chose no calls for it with \
             `Setup::{hook}`\n"
        )
    });
    assert_eq!(survives("unchosen", "", &[]).stderr, told.concat());
}

#[test]
fn a_command_shows_a_users_layer_the_journal_of_a_process_that_did_not_finish() {
    for (ending, status, reports) in [("_exit(0)", 9, 1), ("exit(0)", 0, 0)] {
        let (sandbox, program) = (Sandbox::new(), scene(ending));
        let run = sandbox.command(sandbox.path("prefix/bin/clmux")).without("LD_LIBRARY_PATH");
        let run = run.args(["trace", "--errors", "--error-exitcode=9"]).arg(program.path());
        let outcome = with_layer(&sandbox, run, "").finish();
        assert_eq!(outcome.status.code(), Some(status), "{outcome}");
        let found = outcome.stderr.matches("careless: the journal holds 42").count();
        assert_eq!(found, reports, "{outcome}");
    }
}
