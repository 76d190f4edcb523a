//! `CLMUX_WAIT=sleep`, on real drivers that are made to look and spin like a GPU's.

use clmux_tests::{Run, Sandbox};

use crate::support::{NVIDIA, Tuning, scene, with_disguised};

/// `work` enqueues a command that takes a while. `TRY` gives the status of a call after that, and
/// says whether the call returned early, or waited in the driver.
const HELPERS: &str = r#"
EXPORT volatile int pending, waits_in_driver, blocking_calls;
static void take_a_while(void *microseconds) { usleep(*(int *)microseconds), pending = 0; }
static void work_on(cl_command_queue on, int microseconds, cl_event *event) {
    pending = 1, waits_in_driver = 0;
    OK(clEnqueueNativeKernel(on, take_a_while, &microseconds, sizeof microseconds, 0, NULL, NULL, 0, NULL, event));
}
cl_event event;
#define TRY(call) do { \
    work_on(queue, 200000, &event); \
    cl_int status = (call); \
    SAY("%d%s%s", status, pending ? " early" : "", waits_in_driver ? " in the driver" : ""); \
} while (0)"#;

fn sleeping(sandbox: &Sandbox, body: &str) -> Run {
    let program = scene(HELPERS, &format!("alarm(100); set_up(); {body}")).flag("-rdynamic");
    sandbox.real(&program).env("CLMUX_WAIT", "sleep")
}

#[test]
fn every_call_that_waits_sleeps_until_the_work_is_done() {
    let body = r#"
        size_t zero[3] = {0}, one[3] = {1, 1, 1}, pitch;
        cl_int made;
        cl_mem image = clCreateImage2D(context, 0, &(cl_image_format){CL_RGBA, CL_UNORM_INT8}, 1, 1, 0, NULL, NULL);
        void *shared = clSVMAlloc(context, 0, 4, 0);
        TRY(clFinish(queue));
        TRY(clWaitForEvents(1, &event));
        TRY(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, numbers, 1, &event, &(cl_event){0}));
        TRY(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 4, numbers, 0, NULL, NULL));
        TRY(clEnqueueReadBufferRect(queue, buffer, CL_TRUE, zero, zero, one, 0, 0, 0, 0, numbers, 0, NULL, NULL));
        TRY(clEnqueueWriteBufferRect(queue, buffer, CL_TRUE, zero, zero, one, 0, 0, 0, 0, numbers, 0, NULL, NULL));
        TRY(clEnqueueReadImage(queue, image, CL_TRUE, zero, one, 0, 0, numbers, 0, NULL, NULL));
        TRY(clEnqueueWriteImage(queue, image, CL_TRUE, zero, one, 0, 0, numbers, 0, NULL, NULL));
        TRY((clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, 4, 0, NULL, NULL, &made), made));
        TRY((clEnqueueMapImage(queue, image, CL_TRUE, CL_MAP_READ, zero, one, &pitch, NULL, 0, NULL, NULL, &made), made));
        TRY(clEnqueueSVMMemcpy(queue, CL_TRUE, shared, numbers, 4, 0, NULL, NULL));
        TRY(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, shared, 4, 0, NULL, NULL))"#;
    let sandbox = with_disguised("pocl", NVIDIA);
    sleeping(&sandbox, body).prints(&["0"; 12]);
    sleeping(&sandbox, body).without("CLMUX_WAIT").prints(&["0 in the driver"; 12]);
}

#[test]
fn short_waits_are_left_to_the_driver_until_a_long_one_comes() {
    // A pause of the thread makes one wait look long, but not in each of many attempts.
    let body = r#"
        for (int attempt = 0; attempt < 50 && !waits_in_driver; attempt++) {
            for (int i = 0; i < 3000; i++) OK(clFinish(queue));
            work_on(queue, 30000, NULL), OK(clFinish(queue));
        }
        SAY("%d", waits_in_driver);
        TRY(clFinish(queue))"#;
    sleeping(&with_disguised("pocl", NVIDIA), body).prints(&["1", "0"]);
}

#[test]
fn another_driver_is_taken_over_only_once_it_is_seen_to_spin() {
    let body = r#"
        int waits = 0;
        do work_on(queue, 40000, NULL), OK(clFinish(queue));
        while (waits_in_driver && ++waits < atoi(argv[1]));
        SAY("%s", waits == 0 ? "at once" : waits_in_driver ? "never" : "later")"#;
    for (disguise, most_waits, expected) in [
        (["NAME=\"x\"", "TYPE=CL_DEVICE_TYPE_GPU", "SPINS=1"], "2000", "later"),
        (["NAME=\"x\"", "TYPE=CL_DEVICE_TYPE_GPU", "SPINS=0"], "12", "never"),
        (["NAME=\"x\"", "TYPE=CL_DEVICE_TYPE_CPU", "SPINS=1"], "12", "never"),
    ] {
        sleeping(&with_disguised("pocl", disguise), body).arg(most_waits).prints(&[expected]);
    }
}

#[test]
fn a_call_waits_for_no_more_than_the_driver_would() {
    let body = r#"
        /* Calls that are refused, with work in the queue that only this thread can release. */
        cl_event gate = clCreateUserEvent(context, NULL);
        cl_event foreign = clCreateUserEvent(context_on(platform_at(0)), NULL);
        launch_on(queue, &gate, &event);
        SAY("%d", clEnqueueReadBuffer(queue, buffer, CL_TRUE, 1 << 20, 4, numbers, 0, NULL, NULL));
        SAY("%d", clWaitForEvents(2, (cl_event[]){event, foreign}));
        SAY("%d", clWaitForEvents(2, (cl_event[]){event, NULL}));
        SAY("%d %d", clWaitForEvents(0, &event), clFinish(NULL));
        OK(clSetUserEventStatus(gate, CL_COMPLETE)), OK(clFinish(queue));
        OK(clSetUserEventStatus(foreign, -5));
        SAY("%d", clWaitForEvents(1, &foreign))"#;
    let sandbox = with_disguised("pocl", NVIDIA);
    let run = sleeping(&sandbox, body);
    let expected = ["-30", "-34", "-58", "-30 -36", "-14"];
    run.clone().without("CLMUX_WAIT").prints(&expected);
    run.prints(&expected);
}

#[test]
fn out_of_order_a_transfer_sleeps_only_for_its_wait_list() {
    let body = r#"
        queue = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
        TRY(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, numbers, 1, &event, NULL));
        TRY(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, numbers, 0, NULL, NULL))"#;
    sleeping(&with_disguised("pocl", NVIDIA), body).prints(&["0", "0 in the driver"]);
}

/// rusticl starts nothing before a flush.
#[test]
fn work_that_nobody_flushed_still_ends() {
    let body = r#"
        launch_on(queue, NULL, &event), OK(clWaitForEvents(1, &event));
        cl_command_queue other = clCreateCommandQueue(context, device, 0, NULL);
        launch_on(other, NULL, &event);
        OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, numbers, 1, &event, NULL));
        launch_on(other, NULL, &event), launch_on(queue, &event, NULL), OK(clFinish(queue));
        launch_on(other, NULL, &event), OK(clReleaseCommandQueue(other)), OK(clWaitForEvents(1, &event));
        SAY("%d", numbers[0]), SAY("%d", first_number())"#;
    let outcome =
        sleeping(&with_disguised("rusticl", NVIDIA), body).logging("info").prints(&["14", "35"]);
    outcome.logs(&["CLMUX_WAIT takes over"]);
}

#[test]
fn a_large_transfer_with_mapped_memory_does_not_block_in_the_driver_and_is_whole() {
    let body = r#"
        enum { SIZE = 16 << 20 };
        cl_mem host = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, SIZE, NULL, NULL);
        cl_mem large = clCreateBuffer(context, 0, SIZE, NULL, NULL);
        char *pinned = clEnqueueMapBuffer(queue, host, CL_TRUE, CL_MAP_WRITE, 0, SIZE, 0, NULL, NULL, NULL);
        memset(pinned, 5, SIZE);
        TRY(clEnqueueWriteBuffer(queue, large, CL_TRUE, 0, SIZE, pinned, 0, NULL, NULL));
        memset(pinned, 0, SIZE);
        TRY(clEnqueueReadBuffer(queue, large, CL_TRUE, 0, SIZE, pinned, 0, NULL, &event));
        SAY("%d after %d", pinned[SIZE - 1], blocking_calls);
        cl_uint type;
        OK(clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL));
        REQUIRE(type == CL_COMMAND_READ_BUFFER);
        TRY(clEnqueueReadBuffer(queue, large, CL_TRUE, 1, SIZE, pinned, 0, NULL, NULL));
        TRY(clEnqueueReadBuffer(queue, large, CL_TRUE, 0, SIZE, malloc(SIZE), 0, NULL, NULL));
        SAY("%d", blocking_calls)"#;
    sleeping(&with_disguised("pocl", NVIDIA), body).prints(&[
        "0",
        "0",
        "5 after 0",
        "-30",
        "0",
        "1",
    ]);
}
