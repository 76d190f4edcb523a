//! `--summary`

use crate::support::{Tracing, on_llvmpipe, row, scene, scene_with, with_fake, with_real};

#[test]
fn it_counts_the_programs_calls_errors_and_kernels_under_both_loaders() {
    let sandbox = with_real("pocl");
    let program = scene(
        r#"for (int i = 0; i < 5; i++) launch(); clSetKernelArg(kernel, 9, 0, NULL); SAY("%d", first_number())"#,
    );
    for run in sandbox.on_both_loaders(sandbox.traced("summary", &program)) {
        let summary = run.prints(&["35"]).stderr;
        assert_eq!(row(&summary, "clSetKernelArg"), [3, 1]);
        assert_eq!(row(&summary, "clEnqueueNDRangeKernel"), [5, 0]);
        assert_eq!(row(&summary, "clCreateCommandQueue"), [1, 0]);
        assert_eq!(row(&summary, "add"), [5, 0]);
        assert!(!summary.contains("Event") && !summary.contains("no device time"), "{summary}");
    }
}

#[test]
fn device_time_is_the_drivers_and_no_thread_loses_a_count() {
    let program = scene_with(
        "static void *work(void *nothing) { for (int i = 0; i < 1000; i++) launch(); return NULL; }",
        "pthread_t threads[20];
        for (int i = 0; i < 20; i++) pthread_create(&threads[i], NULL, work, NULL);
        for (int i = 0; i < 20; i++) pthread_join(threads[i], NULL);
        OK(clFinish(queue))",
    );
    let outcome = with_fake().traced("summary", &program).ok();
    assert_eq!(row(&outcome.stderr, "clEnqueueNDRangeKernel"), [20_000, 0]);
    outcome.logs(&["20000 ", " 30.00 ms ", " 1.50 us ", " add"]);
}

#[test]
fn a_command_that_never_ends_holds_up_nothing_and_is_owned_up_to() {
    let program = scene(
        "cl_command_queue any_order = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
        cl_event never = clCreateUserEvent(context, NULL), done;
        launch_on(any_order, NULL, &done);
        OK(clEnqueueNDRangeKernel(any_order, kernel, 1, NULL, &(size_t){8}, NULL, 2, (cl_event[]){never, done}, NULL));
        OK(clWaitForEvents(1, &done))",
    );
    let outcome = with_real("pocl").traced("summary", &program).ok();
    assert_eq!(row(&outcome.stderr, "add"), [1, 0]);
    outcome.logs(&["no device time for 1 command"]);
}

#[test]
fn it_has_transfers_time_blocked_peak_memory_and_sources_that_were_built_again() {
    let program = scene(
        r#"static char bytes[3000000];
        for (int i = 0; i < 2; i++) {
            cl_mem big = clCreateBuffer(context, 0, sizeof bytes, NULL, NULL);
            clReleaseMemObject(clCreateSubBuffer(big, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 1 << 20}, NULL));
            OK(clEnqueueWriteBuffer(queue, big, CL_FALSE, 0, sizeof bytes, bytes, 0, NULL, NULL));
            OK(clFinish(queue)), OK(clReleaseMemObject(big));
            OK(clBuildProgram(program_from("kernel void again() {}"), 0, NULL, NULL, NULL, NULL));
        }
        cl_mem image = clCreateImage2D(context, 0, &(cl_image_format){CL_RGBA, CL_FLOAT}, 4, 2, 0, NULL, NULL);
        OK(clEnqueueReadImage(queue, image, CL_TRUE, (size_t[3]){0}, (size_t[]){4, 2, 1}, 0, 0, bytes, 0, NULL, NULL))"#,
    );
    let outcome = with_real("pocl").traced("summary", &program).ok();
    assert_eq!(row(&outcome.stderr, "WriteBuffer"), [2, 0]);
    outcome.logs(&["s      6.0 MB  WriteBuffer"]).logs(&[" 128 bytes  ReadImage"]);
    outcome.logs(&["  blocked: ", "s in 3 calls"]).logs(&["  peak memory: 3.0 MB"]);
    outcome.logs(&[
        "built 2 times, with the same options",
        r#"22 bytes with "again", again at main (test.c:8)"#,
    ]);
    assert_eq!(outcome.stderr.matches("  built ").count(), 1);
}

#[test]
fn a_command_that_ends_in_an_error_counts_as_one() {
    let program = scene(
        "cl_event gate = clCreateUserEvent(context, NULL), event;
        launch(), OK(clFinish(queue)), launch_on(queue, &gate, &event);
        OK(clSetUserEventStatus(gate, -5)), OK(clFlush(queue));
        for (cl_int status = 1; status > 0;) OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, 4, &status, NULL))",
    );
    let sandbox = with_real("rusticl");
    let run = sandbox.clmux_trace(&["--summary", "--error-exitcode=9"]).arg(program.path());
    let outcome = on_llvmpipe(run).finish();
    assert_eq!((row(&outcome.stderr, "add"), outcome.status.code()), ([2, 1], Some(9)));
    outcome.logs(&["calls, 1 error"]);
}
