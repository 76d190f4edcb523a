//! The events that the tracer holds to time commands.

use clmux_tests::Build;

use crate::support::{Tracing, calls_of, on_llvmpipe, row, scene_with, with_real};

/// Requires these lines without the tracer and under `--summary`, and gives the summary.
#[track_caller]
fn prints_alike(driver: &str, program: &Build, lines: &[&str]) -> String {
    let sandbox = with_real(driver);
    let runs = [sandbox.run(program), sandbox.traced("summary", program)];
    let [_, traced] =
        runs.map(|run| on_llvmpipe(run).env("POCL_MAX_PTHREAD_COUNT", "1").prints(lines));
    traced.stderr
}

#[test]
fn making_a_queue_does_not_wait_for_a_busy_device() {
    let program = scene_with(
        "static volatile int is_held, is_free;
        static void hold(void *nothing) { for (is_held = 1; !is_free;) usleep(1000); }",
        r#"alarm(60);
        OK(clEnqueueNativeKernel(queue, hold, NULL, 0, 0, NULL, NULL, 0, NULL, NULL)), OK(clFlush(queue));
        while (!is_held) usleep(1000);
        cl_event event;
        launch_on(clCreateCommandQueue(context, device, 0, NULL), NULL, &event);
        SAY("%d", clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, 8, &(cl_ulong){0}, NULL));
        is_free = 1, OK(clWaitForEvents(1, &event))"#,
    );
    prints_alike("pocl", &program, &["-7"]);
}

#[test]
fn a_destructor_callback_comes_though_the_program_makes_no_further_call() {
    for (driver, set) in [
        ("rusticl", "clSetMemObjectDestructorCallback(buffer"),
        ("pocl", "clSetContextDestructorCallback(context"),
    ] {
        let program = scene_with(
            "static volatile int is_gone; static void note(void *object, void *data) { is_gone = 1; }",
            &format!(
                r#"alarm(60);
                OK({set}, (void *)note, NULL));
                cl_event gate = clCreateUserEvent(context, NULL);
                launch_on(queue, &gate, NULL), OK(clFlush(queue));
                OK(clSetUserEventStatus(gate, CL_COMPLETE)), OK(clReleaseEvent(gate)), tear_down();
                while (!is_gone) usleep(1000);
                SAY("gone")"#
            ),
        );
        assert_eq!(row(&prints_alike(driver, &program, &["gone"]), "add"), [1, 0]);
    }
}

#[test]
fn a_pipeline_of_callbacks_frees_its_buffers_as_it_goes() {
    let program = scene_with(
        "static volatile int steps;
        static void CL_CALLBACK step(cl_event done, cl_int status, void *nothing) {
            static char zeros[1 << 20];
            if (done) OK(clReleaseEvent(done));
            if (++steps > 200) return;
            cl_mem fresh = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, NULL);
            cl_event gate = clCreateUserEvent(context, NULL), event;
            OK(clSetKernelArg(kernel, 0, sizeof fresh, &fresh)), launch_on(queue, &gate, &event), OK(clReleaseMemObject(fresh));
            OK(clSetEventCallback(event, CL_COMPLETE, step, NULL));
            OK(clSetUserEventStatus(gate, CL_COMPLETE)), OK(clReleaseEvent(gate)), OK(clFlush(queue));
        }
        static size_t heap(void) { return mallinfo2().uordblks + mallinfo2().hblkhd; }",
        r#"alarm(120), launch(), first_number();
        size_t before = heap();
        for (step(NULL, 0, NULL); steps <= 200;) usleep(1000);
        SAY("%s", heap() < before + (30 << 20) ? "flat" : "grown")"#,
    );
    prints_alike("rusticl", &program, &["flat"]);
}

#[test]
fn a_program_can_be_built_again_and_its_counts_are_right_after_a_wait_that_the_tracer_cannot_see() {
    let program = scene_with(
        "static volatile int is_done; static void CL_CALLBACK note(cl_event event, cl_int status, void *data) { is_done = 1; }
        static void launch_and_wait(void) {
            cl_event gate = clCreateUserEvent(context, NULL), event;
            is_done = 0, launch_on(queue, &gate, &event), OK(clSetEventCallback(event, CL_COMPLETE, note, NULL));
            OK(clReleaseEvent(event)), OK(clFlush(queue)), OK(clSetUserEventStatus(gate, CL_COMPLETE));
            while (!is_done) usleep(1000);
            sleep(1);
        }",
        r#"cl_uint count;
        launch_and_wait(), OK(clGetKernelInfo(kernel, CL_KERNEL_REFERENCE_COUNT, sizeof count, &count, NULL));
        launch_and_wait(), OK(clReleaseKernel(kernel));
        SAY("%u %d", count, clBuildProgram(program, 0, NULL, NULL, NULL, NULL))"#,
    );
    prints_alike("rusticl", &program, &["1 0"]);
}

#[test]
fn the_polls_behind_a_user_event_are_linear_in_the_calls() {
    let sandbox = with_real("pocl");
    let program = scene_with(
        "",
        "cl_command_queue any_order = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
        cl_event gate = clCreateUserEvent(context, NULL);
        cl_mem other = clCreateBuffer(context, 0, 4, NULL, NULL);
        for (int i = 0; i < 2000; i++) {
            launch_on(any_order, &gate, NULL);
            OK(clEnqueueWriteBuffer(queue, other, CL_TRUE, 0, 4, &i, 0, NULL, NULL));
        }
        OK(clSetUserEventStatus(gate, CL_COMPLETE)), OK(clFinish(any_order))",
    );
    // A second copy of the tracer, beneath the first, shows its polls.
    let spy = sandbox.copy("libspy.so", &sandbox.layer());
    let run = sandbox.traced("summary", &program).env_list("OPENCL_LAYERS", [spy, sandbox.layer()]);
    let text = run.env("CLMUX_TRACE_JSON", "summary.json").ok().stderr;
    let [polls, _] = calls_of(&sandbox.summaries(), "clGetEventInfo");
    assert!((4000..40_000).contains(&polls), "{text}");
    assert_eq!(row(&text, "add"), [2 * 2000, 0], "each copy counts them");
}
