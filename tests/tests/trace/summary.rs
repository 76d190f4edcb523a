//! `--summary`

use crate::{Tracing, row, scene, scene_with, with_fake, with_real};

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
