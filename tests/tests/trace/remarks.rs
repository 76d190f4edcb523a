//! The summary's remarks, on a simulated clock. Each is followed, and the program must gain by it.

use serde_json::Value;

use crate::support::{Tracing, simulated, with_simulator};

/// The summaries of a program as it is, and with `fixed` set.
fn before_and_after(body: &str) -> [Value; 2] {
    let sandbox = with_simulator();
    let run = sandbox.traced("summary", &simulated(&format!("{body}; OK(clFinish(queue))")));
    let run = run.env("CLMUX_TRACE_JSON", "summary.json");
    [run.clone(), run.arg("fixed")].map(|run| {
        run.ok();
        sandbox.summaries().remove(0)
    })
}

fn kinds(summary: &Value) -> Vec<&str> {
    summary["remarks"].as_array().unwrap().iter().map(|it| it["kind"].as_str().unwrap()).collect()
}

/// The one remark is at the second line of `body`, and its remedy saves about what it promises.
#[track_caller]
fn pays(kind: &str, body: &str) {
    let [before, after] = before_and_after(body);
    assert_eq!((kinds(&before), kinds(&after)), (vec![kind], vec![]), "{before}\n{after}");
    let remark = &before["remarks"][0];
    assert_eq!(remark["place"]["line"], 2, "{remark}");
    let wall = |summary: &Value| summary["time"]["wall_ns"].as_f64().unwrap();
    let kept = (wall(&before) - wall(&after)) / remark["saving_ns"].as_f64().unwrap();
    assert!((0.8..1.2).contains(&kept), "{kept} of {remark}");
}

#[test]
fn a_kernel_that_is_made_in_a_loop() {
    pays(
        "kernel-made-again",
        r#"for (int i = 0; i < 200; i++, launch())
            if (!fixed) clReleaseKernel(kernel), kernel = clCreateKernel(program, "add", NULL)"#,
    );
}

#[test]
fn a_program_that_is_built_in_a_loop() {
    pays(
        "program-built-again",
        r#"for (int i = 0; i < 10; i++, launch())
            if (!fixed || !i) OK(clBuildProgram(program_from("kernel void k() {}"), 0, NULL, "", NULL, NULL))"#,
    );
}

#[test]
fn a_buffer_that_is_made_in_a_loop() {
    pays(
        "buffer-made-again",
        "for (int i = 0; i < 200; i++, launch())
            if (!fixed) clReleaseMemObject(buffer), buffer = clCreateBuffer(context, 0, 256, NULL, NULL)",
    );
}

#[test]
fn a_wait_after_each_small_launch() {
    pays(
        "wait-after-launch",
        "for (int i = 0; launch(), i < 1000; i++)
            if (!fixed) OK(clFinish(queue))",
    );
}

#[test]
fn many_tiny_transfers() {
    pays(
        "tiny-transfers",
        "for (int i = 0, step = fixed ? ITEMS : 1; i < ITEMS; i += step)
            OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 4 * i, 4 * step, numbers + i, 0, NULL, NULL))",
    );
}

#[test]
fn the_same_bytes_uploaded_again() {
    pays(
        "same-upload",
        "static char table[1 << 20]; for (int i = 0; i < 50; i++, launch())
            if (!fixed || !i) OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof table, table, 0, NULL, NULL))",
    );
}

#[test]
fn a_launch_that_leaves_most_of_the_device_idle() {
    pays(
        "launch-too-small",
        "work(20000);
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){64}, &(size_t){fixed ? 8 : 64}, 0, NULL, NULL))",
    );
}

#[test]
fn what_is_needed_or_measured_gets_no_remark() {
    let [summary, _] = before_and_after(
        r#"static char table[1 << 20], options[9];
        cl_command_queue timed = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
        for (int i = 0; i < 3; i++) sprintf(options, "-DN=%d", i), OK(clBuildProgram(program, 0, NULL, options, NULL, NULL));
        for (int i = 0; i < 300; i++) clCreateBuffer(context, 0, 256, NULL, NULL);
        for (int i = 0; i < 300; i++) launch(), first_number();
        for (int i = 0; i < 300; i++) launch(), OK(clFinish(queue)), first_number();
        for (int i = 0; i < 300; i++) {
            cl_event event;
            launch_on(timed, NULL, &event), OK(clFinish(timed));
            OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, 8, &(cl_ulong){0}, NULL));
        }
        for (int i = 0; i < 50; i++) OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof table, table, 0, NULL, NULL));
        for (int i = 0; i < 50; i++) table[9999] = i, launch(), OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof table, table, 0, NULL, NULL))"#,
    );
    assert_eq!(kinds(&summary), [""; 0], "{summary}");
}

/// `body` needs what it does, and gets no remark of this kind. With `fixed` set, it does not.
#[track_caller]
fn only_if_needless(kind: &str, body: &str) {
    let [needed, needless] = before_and_after(body);
    assert!(!kinds(&needed).contains(&kind), "{needed}");
    assert!(kinds(&needless).contains(&kind), "{needless}");
}

#[test]
fn a_wait_that_orders_two_queues_is_needed() {
    only_if_needless(
        "wait-after-launch",
        "cl_command_queue two[] = {queue, fixed ? queue : clCreateCommandQueue(context, device, 0, NULL)};
        for (int i = 0; i < 300; i++) launch_on(two[i % 2], NULL, NULL), OK(clFinish(two[i % 2]))",
    );
}

#[test]
fn a_wait_on_a_queue_that_keeps_no_order_is_needed() {
    only_if_needless(
        "wait-after-launch",
        "queue = clCreateCommandQueue(context, device, fixed ? 0 : CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
        for (int i = 0; i < 300; i++) launch(), OK(clFinish(queue))",
    );
}

#[test]
fn a_wait_for_results_in_shared_memory_is_needed() {
    only_if_needless(
        "wait-after-launch",
        "REQUIRE(clSVMAlloc(context, fixed ? 0 : CL_MEM_SVM_FINE_GRAIN_BUFFER, 4, 0));
        for (int i = 0; i < 300; i++) launch(), OK(clFinish(queue))",
    );
}

#[test]
fn so_is_one_for_results_in_the_programs_own_memory() {
    let intel = r#"((__typeof__(&clSetKernelArgSVMPointer))clGetExtensionFunctionAddressForPlatform(
        platform_at(0), "clSetKernelArgMemPointerINTEL"))(kernel, 0, numbers)"#;
    for giving in [
        "clSetKernelArgSVMPointer(kernel, 0, numbers)",
        "clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM, sizeof(cl_bool), &(cl_bool){CL_TRUE})",
        intel,
    ] {
        only_if_needless(
            "wait-after-launch",
            &format!(
                "if (!fixed) OK({giving}); for (int i = 0; i < 300; i++) launch(), OK(clFinish(queue))"
            ),
        );
    }
}

#[test]
fn small_launches_that_run_side_by_side_are_not_too_small() {
    only_if_needless(
        "launch-too-small",
        "cl_command_queue two[] = {queue, fixed ? queue : clCreateCommandQueue(context, device, 0, NULL)};
        work(20000), think(400000);
        for (int i = 0; i < 20; i++) OK(clEnqueueNDRangeKernel(two[i % 2], kernel, 1, NULL, &(size_t){64}, &(size_t){64}, 0, NULL, NULL));
        OK(clFinish(two[1]))",
    );
}

#[test]
fn a_read_and_a_write_cannot_be_joined() {
    only_if_needless(
        "tiny-transfers",
        "for (int i = 0; i < 300; i++) launch(), first_number(), fixed ? first_number() :
            clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 4, numbers, 0, NULL, NULL)",
    );
}

#[test]
fn each_context_needs_its_own_upload() {
    only_if_needless(
        "same-upload",
        "static char table[1 << 20]; for (int i = 0; i < 8; i++, launch()) {
            if (!fixed) queue = clCreateCommandQueue(clCreateContext(NULL, 1, &device, NULL, NULL, NULL), device, 0, NULL);
            OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof table, table, 0, NULL, NULL));
        }",
    );
}

#[test]
fn bytes_that_a_read_has_yet_to_bring_are_not_compared() {
    only_if_needless(
        "same-upload",
        "static char table[1 << 20]; for (int i = 0; i < 50; i++, launch()) {
            OK(clEnqueueReadBuffer(queue, buffer, fixed, 0, sizeof table, table, 0, NULL, NULL));
            OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof table, table, 0, NULL, NULL));
        }",
    );
}

#[test]
fn other_headers_or_constants_make_another_build() {
    for build in [
        r#"sprintf(text, "int n = %d;", value); cl_program header = program_from(text);
        OK(clCompileProgram(it, 0, NULL, "", 1, &header, &(const char *){"n.h"}, NULL, NULL))"#,
        r#"OK(clSetProgramSpecializationConstant(it, 0, sizeof value, &value));
        OK(clBuildProgram(it, 0, NULL, "", NULL, NULL))"#,
    ] {
        let start = r#"char text[20] = "kernel void k() {}"; cl_program it = program_from(text)"#;
        only_if_needless(
            "program-built-again",
            &format!(
                "for (int i = 0; i < 5; i++) {{ int value = fixed ? 0 : i; {start}; {build}; }}"
            ),
        );
    }
}

#[test]
fn each_thread_and_each_program_needs_its_own_kernel() {
    for body in [
        r#"void *make(void *unused) { return clCreateKernel(program, "add", NULL); }
        pthread_t thread;
        for (int i = 0; i < 50; i++) if (fixed) make(NULL); else pthread_create(&thread, NULL, make, NULL), pthread_join(thread, NULL)"#,
        r#"for (int i = 0; i < 50; i++) clCreateKernel(fixed ? program : program_from("kernel void add() {}"), "add", NULL)"#,
    ] {
        only_if_needless("kernel-made-again", body);
    }
}

#[test]
fn the_five_largest_are_made_and_none_that_is_worth_under_a_twentieth() {
    let lines = (4..11).map(|count| {
        format!("for (int i = 0; i < {count}00; i++) clReleaseMemObject(clCreateBuffer(context, 0, 4, NULL, NULL));\n")
    });
    let [short, long] = before_and_after(&(lines.collect::<String>() + "think(fixed * 270000)"));
    let lines = |summary: &Value| {
        Vec::from_iter(
            summary["remarks"].as_array().unwrap().iter().map(|it| it["place"]["line"].clone()),
        )
    };
    assert_eq!(lines(&short), [7, 6, 5, 4, 3]);
    assert_eq!(lines(&long), [7]);
}
