//! `--summary`

use std::fs;

use serde_json::{Value, json};

use crate::support::{
    Tracing, calls_of, on_llvmpipe, row, scene, scene_with, simulated, with_fake, with_real,
    with_simulator,
};

#[test]
fn it_counts_the_programs_calls_errors_and_kernels_under_both_loaders() {
    let sandbox = with_real("pocl");
    let program = scene(
        r#"for (int i = 0; i < 5; i++) launch(); clSetKernelArg(kernel, 9, 0, NULL); SAY("%d", first_number())"#,
    );
    let run = sandbox.traced("summary", &program).env("CLMUX_TRACE_JSON", "summary.json");
    for run in sandbox.on_both_loaders(run) {
        let summary = run.prints(&["35"]).stderr;
        assert_eq!(row(&summary, "clSetKernelArg"), [3, 1]);
        let json = sandbox.summaries();
        assert_eq!(calls_of(&json, "clEnqueueNDRangeKernel"), [5, 0]);
        assert_eq!(calls_of(&json, "clCreateCommandQueue"), [1, 0]);
        assert!(!json[0].to_string().contains("Event"), "{json:?}");
        assert_eq!(row(&summary, "add"), [5, 0]);
        assert!(!summary.contains("no device time"), "{summary}");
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
    let sandbox = with_fake();
    let outcome = sandbox.traced("summary", &program).env("CLMUX_TRACE_JSON", "summary.json").ok();
    assert_eq!(calls_of(&sandbox.summaries(), "clEnqueueNDRangeKernel"), [20_000, 0]);
    outcome.logs(&["20000 ", " ~30.00 ms ", " ~1.50 us ", " add"]);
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

const MIXED: &str = r#"work(800); for (int i = 0; i < 3; i++) launch(), work(i ? 80000 : 1600);
    OK(clFinish(queue)), think(5000);
    work(8), OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){8}, NULL, 0, NULL, NULL)), first_number();
    cl_program twin = program_from("kernel void add(global int *a, int b) {}");
    for (int i = 0; i < 3; i++) OK(clBuildProgram(twin, 0, NULL, i ? "-DA" : "-DB", NULL, NULL));
    kernel = clCreateKernel(twin, "add", NULL), launch(), OK(clFinish(queue));
    clGetProgramInfo(twin, CL_PROGRAM_BINARY_SIZES, 0, NULL, NULL), clGetProgramInfo(twin, CL_PROGRAM_NUM_DEVICES, 0, NULL, NULL);
    if (fixed) abort()"#;

#[test]
fn it_leads_with_the_wall_time_and_tells_kernels_queries_and_waits_apart() {
    let outcome = with_simulator().traced("summary", &simulated(MIXED)).ok();
    let (_, text) = outcome.stderr.split_once("] ").unwrap();
    assert_eq!(text, include_str!("../../data/summary.txt"));
}

/// The program is compiled in a new folder each time.
fn without_folders(value: &Value) -> Value {
    let member = |(name, value): (&String, &Value)| match value.as_str() {
        Some(path) if name == "file" => (name.clone(), path.rsplit('/').next().into()),
        _ => (name.clone(), without_folders(value)),
    };
    match value {
        Value::Object(members) => Value::Object(members.iter().map(member).collect()),
        Value::Array(items) => items.iter().map(without_folders).collect(),
        _ => value.clone(),
    }
}

#[test]
fn the_json_keeps_the_shape_of_version_1_and_replaces_only_its_own_kind() {
    let (sandbox, program) = (with_simulator(), simulated(MIXED));
    let run = sandbox.clmux_trace(&["--json", "summary.json"]).arg(program.path());
    let sample: Value = serde_json::from_str(include_str!("../../data/summary-1.json")).unwrap();
    for _ in 0..2 {
        run.clone().ok().logs(&["] summary: "]);
        let mut file: Value = serde_json::from_str(&sandbox.text("summary.json")).unwrap();
        file["processes"][0]["process"] = 1.into();
        assert_eq!(without_folders(&file), sample);
    }
    fs::write(sandbox.path("summary.json"), "{}").unwrap();
    assert!(!run.finish().logs(&["something other than a summary"]).status.success());
    assert_eq!(sandbox.text("summary.json"), "{}");
}

#[test]
fn the_json_comes_after_a_crash_and_keeps_names_as_text() {
    let (sandbox, name) = (with_simulator(), "a\"b\\\n\u{1b}é");
    let run = sandbox.clmux_trace(&["--json", "summary.json"]).arg(simulated(MIXED).path());
    let outcome = run.arg("crash").env("KERNEL", name).finish();
    assert!(!outcome.logs(&["host: blocked"]).stderr.contains('\u{1b}'));
    let summary = &sandbox.summaries()[0];
    assert_eq!(summary["ended_suddenly"], true);
    assert_eq!(
        (&summary["kernels"][0]["name"], &summary["kernels"][0]["runs"]),
        (&json!(name), &json!(3))
    );
}

#[test]
fn only_short_launches_are_sampled_and_all_are_counted() {
    let program = simulated(
        r#"for (int i = 0; i < 10000; i++) {
            work(fixed ? 800 : i % 2 ? 8 : 24), i % 100 || clFinish(queue);
            // The second is refused, and is no run.
            for (int waits = 0; waits < 2; waits++) clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){ITEMS}, &(size_t){8}, waits, NULL, NULL);
        }
        OK(clFinish(queue))"#,
    );
    let sandbox = with_simulator();
    let run = sandbox.traced("summary", &program).env("CLMUX_TRACE_JSON", "summary.json");
    let figures = || {
        let kernel = &sandbox.summaries()[0]["kernels"][0];
        ["runs", "timed_runs", "time_ns"].map(|field| kernel[field].as_u64().unwrap())
    };
    run.clone().ok().logs(&["~ is an estimate"]);
    let [runs, timed, time] = figures();
    assert!(
        runs == 10_000 && timed < 500 && time.abs_diff(20_000_000) < 1_000_000,
        "{runs} {timed} {time}"
    );
    assert!(!run.arg("long").ok().stderr.contains("estimate"));
    assert_eq!(figures(), [10_000, 10_000, 1_000_000_000]);
}

#[test]
fn the_median_does_not_favour_the_launches_before_sampling_began() {
    let program = simulated(
        "for (int i = 0; i < 2000; i++) work(i < 150 ? 8 : 160), launch(), OK(clFinish(queue))",
    );
    let sandbox = with_simulator();
    sandbox.traced("summary", &program).env("CLMUX_TRACE_JSON", "summary.json").ok();
    assert_eq!(sandbox.summaries()[0]["kernels"][0]["median_ns"], 20_000);
}

#[test]
fn rows_are_bounded_and_no_launch_is_lost() {
    let program = simulated(
        "for (size_t items = 1; items <= 5000; items++) OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL));
        OK(clFinish(queue))",
    );
    let sandbox = with_simulator();
    let outcome = sandbox.traced("summary", &program).env("CLMUX_TRACE_JSON", "summary.json").ok();
    assert!(outcome.logs(&["4082 other rows"]).stderr.lines().count() < 50);
    let summaries = sandbox.summaries();
    let runs =
        summaries[0]["kernels"].as_array().unwrap().iter().map(|it| it["runs"].as_u64().unwrap());
    assert_eq!(runs.sum::<u64>(), 5000);
}
