//! The program sees no difference.

use std::process::Command;

use clmux_tests::Build;
use clmux_tests::machine::{dist, output_of};

use crate::support::{
    EVERY_MODE, Tracing, scene, scene_with, spans, with_echo, with_fake, with_real,
};

#[test]
fn every_function_gets_its_arguments_and_gives_its_result_in_every_mode() {
    let sandbox = with_echo();
    let sweep = Build::new(r#"#include "sweep.c""#).linked();
    for (kind, modes, differences) in [
        ("null", EVERY_MODE, &[][..]),
        ("forward", "calls,errors,leaks", &[]),
        // To time the device, the layer gives the driver a relay in place of the callback.
        ("forward", EVERY_MODE, &["wrong: clSetEventCallback"]),
    ] {
        let plain = sandbox.run(&sweep).arg(kind).ok();
        assert_eq!(plain.lines().len(), 1, "{plain}");
        let traced =
            sandbox.traced(modes, &sweep).arg(kind).prints(&[differences, &plain.lines()].concat());
        traced.logs(&["] clGetKernelSuggestedLocalWorkSize("]).logs(&["] clCreateFromGLBuffer("]);
    }
}

#[test]
fn queue_properties_profiling_errors_and_reference_counts_are_as_without_the_timeline() {
    let program = scene_with(include_str!("../c/observer.c"), "observe_all()");
    // Against the specification, rusticl answers profiling queries on any queue.
    for (driver, first_profile) in
        [("pocl", "profile: -7, untouched"), ("rusticl", "profile: 0, written")]
    {
        let sandbox = with_real(driver);
        let plain = sandbox.run(&program).unchecked().env("RUSTICL_ENABLE", "llvmpipe").ok();
        assert!(plain.lines().contains(&first_profile), "{plain}");
        sandbox
            .traced("timeline", &program)
            .env("RUSTICL_ENABLE", "llvmpipe")
            .prints(&plain.lines());
        let queues = plain.lines().iter().filter(|line| **line == "made: 0").count();
        assert_eq!(spans(&sandbox.timeline(), "kernel").len(), 2 * queues);
    }
}

#[test]
fn an_event_callback_can_ask_and_enqueue() {
    let program = scene_with(
        r#"static cl_command_queue second;
        static volatile int called;
        static void CL_CALLBACK go_on(cl_event event, cl_int status, void *word) {
            OK(clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, 4, &(cl_uint){0}, NULL));
            launch_on(second, NULL, NULL);
            SAY("%s", (char *)word), called = 1;
        }"#,
        r#"alarm(60);
        second = clCreateCommandQueue(context, device, 0, NULL);
        cl_event gate = clCreateUserEvent(context, NULL), event;
        launch_on(queue, &gate, &event);
        OK(clSetEventCallback(event, CL_COMPLETE, go_on, "called"));
        OK(clFlush(queue)), OK(clSetUserEventStatus(gate, CL_COMPLETE));
        while (!called) usleep(1000);
        OK(clFinish(queue)), OK(clFinish(second)), SAY("%d", first_number())"#,
    );
    for driver in ["pocl", "rusticl"] {
        let sandbox = with_real(driver);
        let run = sandbox.traced("timeline", &program).env("RUSTICL_ENABLE", "llvmpipe");
        run.prints(&["called", "14"]);
        assert_eq!(spans(&sandbox.timeline(), "kernel").len(), 2);
    }
}

#[test]
fn a_callback_can_wait_for_a_thread_that_enqueues() {
    let program = scene_with(
        r#"static volatile int called, released;
        static void CL_CALLBACK linger(cl_event event, cl_int status, void *unused) {
            for (called = 1; !released;) usleep(1000);
        }
        static void *open_gate(void *gate) { OK(clSetUserEventStatus(gate, CL_COMPLETE)); return NULL; }"#,
        r#"alarm(60);
        cl_event gate = clCreateUserEvent(context, NULL), event;
        pthread_t opener;
        launch_on(queue, &gate, &event);
        OK(clSetEventCallback(event, CL_COMPLETE, linger, NULL));
        OK(clFlush(queue)), pthread_create(&opener, NULL, open_gate, gate);
        while (!called) usleep(1000);
        OK(clGetEventInfo(gate, CL_EVENT_COMMAND_TYPE, 4, &(cl_uint){0}, NULL)), launch();
        released = 1, pthread_join(opener, NULL);
        OK(clFinish(queue)), SAY("%d", first_number())"#,
    );
    let sandbox = with_real("rusticl");
    sandbox.traced("timeline", &program).env("RUSTICL_ENABLE", "llvmpipe").prints(&["14"]);
    assert_eq!(spans(&sandbox.timeline(), "kernel").len(), 2);
}

#[test]
fn errno_and_descriptors_are_the_programs_own() {
    let sandbox = with_fake();
    let program = scene(
        r#"errno = ERANGE, launch(), clCreateKernel(NULL, (char *)1, NULL), clCreateCommandQueue(context, device, 0, NULL);
        REQUIRE(errno == ERANGE);
        clFinish(queue);
        REQUIRE(errno == EDOM);
        SAY("%d", dup(1))"#,
    );
    let plain = sandbox.run(&program).unchecked().ok();
    sandbox.traced(EVERY_MODE, &program).env("CLMUX_TRACE_FILE", "out").prints(&plain.lines());
    assert!(sandbox.text("out").contains("clFinish("));
}

#[test]
fn valgrind_finds_no_bad_access_and_no_lost_memory() {
    let program = scene(
        "cl_event event; launch_on(queue, NULL, &event), launch(), clReleaseEvent(event), tear_down()",
    );
    let valgrind = [
        "valgrind",
        "--quiet",
        "--error-exitcode=99",
        "--leak-check=full",
        "--errors-for-leak-kinds=definite",
    ];
    with_fake().traced(EVERY_MODE, &program).under(valgrind).ok().logs(&["leaks: 0 objects"]);
}

#[test]
fn the_layer_needs_only_the_c_library_stays_mapped_and_exports_only_its_entries() {
    let layer = dist().join("lib/libclmux_trace.so");
    let dynamic = output_of(Command::new("readelf").arg("--dynamic").arg(&layer));
    assert!(dynamic.contains("NODELETE"), "{dynamic}");
    let mut needed = dynamic.lines().filter(|line| line.contains("(NEEDED)"));
    assert!(needed.all(|line| line.contains("[libc.so") || line.contains("[ld-")), "{dynamic}");
    let exports = output_of(
        Command::new("nm").args(["--dynamic", "--defined-only", "--just-symbols"]).arg(&layer),
    );
    assert_eq!(
        exports,
        "clGetLayerInfo\nclInitLayer\nclInitLayerWithProperties\nclmuxMoveLayer\nclmuxPostMortem\n"
    );
}
