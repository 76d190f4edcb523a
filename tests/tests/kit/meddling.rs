//! Changing, answering and refusing calls, by way of `meddler.rs`.

use clmux_tests::{Run, Sandbox, program};

use crate::example;

/// `body` begins on line 8.
fn meddled(sandbox: &Sandbox, body: &str) -> Run {
    let source = format!(
        r#"int main(void) {{
        cl_device_id device = first_device(platform_at(0));
        cl_context context = context_on(platform_at(0));
        cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
        const char *pieces[] = {{"kernel void k(global int *a) and more", "{{ *a -= STEP * BY; }}"}};
        cl_program program = clCreateProgramWithSource(context, 2, pieces, (size_t[]){{28, 0}}, NULL);
        cl_kernel kernel = (clBuildProgram(program, 0, NULL, "-DBY=3", NULL, NULL), clCreateKernel(program, "k", NULL));
        {body}; }}"#
    );
    sandbox.install_real("pocl");
    sandbox
        .run(&program(&source).flag("-Wno-unused"))
        .unchecked()
        .env("OPENCL_LAYERS", example("meddler"))
}

#[test]
fn a_layer_replaces_arguments_answers_queries_and_calls_the_driver() {
    let body = r#"int number = 100;
        cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 4, &number, NULL);
        clSetKernelArg(kernel, 0, sizeof buffer, &buffer), clEnqueueTask(queue, kernel, 0, NULL, NULL);
        errno = ERANGE;
        REQUIRE(!clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &number, 0, NULL, NULL));
        SAY("%d %.11s", number, device_name(device));
        SAY("%d", clGetDeviceInfo(device, CL_DEVICE_NAME, 4, &number, NULL));
        REQUIRE(!clCreateProgramWithSource(context, 1, (void *)8, NULL, &number) && errno == ERANGE);
        SAY("%d", number)"#;
    let outcome = meddled(&Sandbox::new(), body).prints(&["115 not pthread", "-30", "-30"]);
    assert_eq!(outcome.stderr, "7 objects at the end\n");
}

#[test]
fn released_objects_are_remembered_with_their_origins_up_to_the_bound() {
    let body = r#"cl_mem buffers[3];
        for (int i = 0; i < 3; i++) buffers[i] = clCreateBuffer(context, CL_MEM_READ_ONLY, 4, NULL, NULL);
        clCreateSubBuffer(buffers[0], 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 4}, NULL);
        for (int i = 0; i < 3; i++) clReleaseMemObject(buffers[i]);
        for (int i = 0; i < 2; i++) SAY("%d", clSetKernelArg(kernel, 0, sizeof *buffers, &buffers[i]))"#;
    let outcome = meddled(&Sandbox::new(), body).prints(&["0", "-38"]);
    outcome.logs(&["mem2 of context1, Some(4), main (test.c:9), main (test.c:11)"]);
}

#[test]
fn after_a_panic_the_program_goes_on_without_the_layer() {
    let too_long =
        "clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, &(size_t){1}, 0, NULL, NULL)";
    for (call, status, words) in [
        ("clFlush(queue)", "0", "after the driver's turn"),
        (too_long, "-52", "shorter than its count"),
    ] {
        let body = format!(r#"SAY("%d", {call}), SAY("%.7s", device_name(device))"#);
        let sandbox = Sandbox::new();
        let outcome = meddled(&sandbox, &body).prints(&[status, "pthread"]);
        outcome.logs(&[words]).logs(&["meddler: the layer has failed"]);
    }
}

#[test]
fn a_forked_child_has_a_layer_of_its_own() {
    let body = "if (fork() == 0) platform_at(0), exit(0); wait(NULL)";
    let sandbox = Sandbox::new();
    assert_eq!(meddled(&sandbox, body).ok().stderr, "1 objects at the end\n6 objects at the end\n");
}
