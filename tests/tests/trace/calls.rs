//! `--calls` and `--errors`.

use std::collections::BTreeMap;

use crate::support::{
    Tracing, calls_in, parse_call, scene, scene_with, simulated, with_fake, with_real,
    with_simulator,
};

/// With each address as `*`, since those change from run to run.
fn without_addresses(call: &str) -> String {
    let mut parts = call.split("=0x");
    let first = parts.next().unwrap().to_owned();
    parts.fold(first, |text, part| {
        text + "=*" + part.trim_start_matches(|c: char| c.is_ascii_hexdigit())
    })
}

#[track_caller]
fn assert_has(trace: &str, expected: &[&str]) {
    let calls: Vec<_> = calls_in(trace).into_iter().map(without_addresses).collect();
    for call in expected {
        assert!(calls.iter().any(|made| made == call), "no {call} in\n{}", calls.join("\n"));
    }
}

#[test]
fn a_line_names_arguments_flags_queries_sizes_kernels_and_handles_under_both_loaders() {
    let sandbox = with_real("pocl");
    let program = scene(
        r#"cl_event event;
        launch_on(queue, NULL, &event);
        launch_on(queue, &event, &(cl_event){0});
        SAY("%d", first_number());
        platform_name(platform_at(0));
        clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 16}, NULL);
        clCreateImage(context, CL_MEM_READ_ONLY, &(cl_image_format){CL_RGBA, CL_FLOAT},
                      &(cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 4, 2}, NULL, NULL);
        clCreateCommandQueueWithProperties(context, device, (cl_ulong[]){CL_QUEUE_PROPERTIES, 3, 0}, NULL);
        cl_context_properties list[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform_at(0), 0};
        clCreateContextFromType(list, CL_DEVICE_TYPE_CPU, NULL, NULL, NULL);
        cl_kernel all[4];
        OK(clCreateKernelsInProgram(program, 4, all, NULL));
        tear_down()"#,
    );
    for run in sandbox.on_both_loaders(sandbox.traced("calls", &program)) {
        assert_has(
            &run.prints(&["14"]).stderr,
            &[
                "clGetDeviceIDs(platform=platform1, device_type=CL_DEVICE_TYPE_ALL, num_entries=1, devices=[device1], num_devices=NULL) = CL_SUCCESS",
                r#"clGetPlatformInfo(platform=platform1, param_name=CL_PLATFORM_NAME, param_value_size=256, param_value="Portable Computing Language", param_value_size_ret=NULL) = CL_SUCCESS"#,
                r#"clBuildProgram(program=program1, num_devices=1, device_list=[device1], options="-DQ=1", pfn_notify=NULL, user_data=NULL) = CL_SUCCESS"#,
                r#"clCreateKernel(program=program1, kernel_name="add") = kernel1<add>"#,
                "clCreateBuffer(context=context1, flags=CL_MEM_READ_WRITE|CL_MEM_COPY_HOST_PTR, size=256, host_ptr=*) = mem1",
                "clSetKernelArg(kernel=kernel1<add>, arg_index=0, arg_size=8, arg_value=[mem1]) = CL_SUCCESS",
                "clSetKernelArg(kernel=kernel1<add>, arg_index=1, arg_size=4, arg_value=[0x7]) = CL_SUCCESS",
                "clEnqueueNDRangeKernel(command_queue=queue1, kernel=kernel1<add>, work_dim=1, global_work_offset=NULL, global_work_size=[64], local_work_size=[8], num_events_in_wait_list=1, event_wait_list=[event1], event=[event2]) = CL_SUCCESS",
                "clCreateSubBuffer(buffer=mem1, flags=0, buffer_create_type=CL_BUFFER_CREATE_TYPE_REGION, buffer_create_info={origin=0, size=16}) = mem2",
                "clCreateImage(context=context1, flags=CL_MEM_READ_ONLY, image_format={CL_RGBA, CL_FLOAT}, image_desc={CL_MEM_OBJECT_IMAGE2D, width=4, height=2}, host_ptr=NULL) = mem3",
                "clCreateCommandQueueWithProperties(context=context1, device=device1, properties=[CL_QUEUE_PROPERTIES=CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE|CL_QUEUE_PROFILING_ENABLE]) = queue2",
                "clCreateContextFromType(properties=[CL_CONTEXT_PLATFORM=platform1], device_type=CL_DEVICE_TYPE_CPU, pfn_notify=NULL, user_data=NULL) = context2",
                "clCreateKernelsInProgram(program=program1, num_kernels=4, kernels=[kernel2<add>], num_kernels_ret=NULL) = CL_SUCCESS",
                "clReleaseKernel(kernel=kernel1<add>) = CL_SUCCESS",
            ],
        );
    }
}

#[test]
fn a_wait_list_is_shown_as_it_was_before_the_new_event_replaced_it() {
    let program =
        scene("cl_event event; launch_on(queue, NULL, &event), launch_on(queue, &event, &event)");
    with_fake().traced("calls", &program).ok().logs(&["event_wait_list=[event1], event=[event2]"]);
}

#[test]
fn errors_shows_failed_calls_alone_and_bad_arguments_still_get_the_drivers_error() {
    let sandbox = with_real("pocl");
    let program = scene(
        r#"char *edge = (char *)mmap(NULL, 1 << 17, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + (1 << 16);
        mprotect(edge, 1 << 16, PROT_NONE);
        void *bad = edge;
        size_t *last = (size_t *)edge - 1;
        *last = 64;
        SAY("%d", clEnqueueNDRangeKernel(queue, kernel, 1, NULL, last, &(size_t){7}, 0, NULL, NULL));
        SAY("%d", clEnqueueNDRangeKernel(queue, kernel, 99, bad, last, NULL, 0, NULL, NULL));
        SAY("%d", clEnqueueNDRangeKernel(NULL, kernel, 2, bad, last, NULL, 1000, bad, bad));
        SAY("%d", clSetKernelArg(kernel, 9, 1 << 30, bad));
        SAY("%d", clWaitForEvents(3, NULL));
        SAY("%d", !clCreateKernel(program, "sub", NULL));
        SAY("%d", !clCreateKernel(NULL, bad, NULL));
        SAY("%d", !clCreateCommandQueueWithProperties(NULL, device, bad, NULL));
        SAY("%d", !clSVMAlloc(context, 0, 0, 0))"#,
    );
    let plain = sandbox.run(&program).unchecked().ok();
    sandbox.traced(crate::support::EVERY_MODE, &program).prints(&plain.lines());
    let trace = sandbox.traced("errors", &program).prints(&plain.lines()).stderr;
    let calls: Vec<_> = calls_in(&trace).into_iter().map(without_addresses).collect();
    assert_eq!(
        calls,
        [
            "clEnqueueNDRangeKernel(command_queue=queue1, kernel=kernel1<add>, work_dim=1, global_work_offset=NULL, global_work_size=[64], local_work_size=[7], num_events_in_wait_list=0, event_wait_list=NULL, event=NULL) = CL_INVALID_WORK_GROUP_SIZE",
            "clEnqueueNDRangeKernel(command_queue=queue1, kernel=kernel1<add>, work_dim=99, global_work_offset=*, global_work_size=*, local_work_size=NULL, num_events_in_wait_list=0, event_wait_list=NULL, event=NULL) = CL_INVALID_WORK_DIMENSION",
            "clEnqueueNDRangeKernel(command_queue=NULL, kernel=kernel1<add>, work_dim=2, global_work_offset=*, global_work_size=*, local_work_size=NULL, num_events_in_wait_list=1000, event_wait_list=*, event=*) = CL_INVALID_COMMAND_QUEUE",
            "clSetKernelArg(kernel=kernel1<add>, arg_index=9, arg_size=1073741824, arg_value=*) = CL_INVALID_ARG_INDEX",
            "clWaitForEvents(num_events=3, event_list=NULL) = CL_INVALID_VALUE",
            r#"clCreateKernel(program=program1, kernel_name="sub") = NULL, CL_INVALID_KERNEL_NAME"#,
            "clCreateKernel(program=NULL, kernel_name=*) = NULL, CL_INVALID_PROGRAM",
            "clCreateCommandQueueWithProperties(context=NULL, device=device1, properties=*) = NULL, CL_INVALID_CONTEXT",
            "clSVMAlloc(context=context1, flags=0, size=0, alignment=0) = NULL",
        ]
    );
}

#[test]
fn the_log_follows_a_failed_build_and_a_failed_compilation() {
    let sandbox = with_real("pocl");
    let program = scene(
        r#"clBuildProgram(program_from("kernel void k() { first_unknown; }"), 0, NULL, NULL, NULL, NULL);
        clCompileProgram(program_from("kernel void k() { second_unknown; }"), 0, NULL, NULL, 0, NULL, NULL, NULL, NULL)"#,
    );
    sandbox.traced("errors", &program).env("CLMUX_TRACE_FILE", "out").ok();
    let trace = sandbox.text("out");
    let records: Vec<_> = trace.split("\n[").collect();
    assert_eq!(records.len(), 2, "{trace}");
    let expected = [["clBuildProgram", "first_unknown"], ["clCompileProgram", "second_unknown"]];
    for (record, [function, word]) in records.iter().zip(expected) {
        let (call, log) = record.split_once("\n  build log for ").unwrap();
        assert!(
            call.contains(function) && call.contains("_PROGRAM_FAILURE") && log.contains(word),
            "{trace}"
        );
    }
}

#[test]
fn threads_garble_no_line_in_a_file_or_a_pipe_and_share_no_name() {
    let sandbox = with_fake();
    let program = scene_with(
        r#"static void *work(void *options) {
            for (int i = 0; i < 300; i++) {
                OK(clBuildProgram(program, 0, NULL, options, NULL, NULL));
                OK(clReleaseMemObject(clCreateBuffer(context, 0, 4, NULL, NULL)));
            }
            return NULL;
        }"#,
        "static char longer_than_a_pipes_unit[6000];
        memset(longer_than_a_pipes_unit, 'x', 5999);
        pthread_t threads[8];
        for (int i = 0; i < 8; i++) pthread_create(&threads[i], NULL, work, longer_than_a_pipes_unit);
        for (int i = 0; i < 8; i++) pthread_join(threads[i], NULL)",
    );
    let run = sandbox.traced("calls", &program);
    run.clone().env("CLMUX_TRACE_FILE", "out").ok();
    let piped = String::from_utf8(run.command().output().unwrap().stderr).unwrap();
    for trace in [sandbox.text("out"), piped] {
        let mut threads = BTreeMap::<_, Vec<_>>::new();
        for (thread, call) in
            trace.lines().map(parse_call).filter(|(thread, _)| !thread.ends_with(" t1"))
        {
            threads.entry(thread).or_default().push(call);
        }
        assert_eq!(threads.values().map(Vec::len).collect::<Vec<_>>(), [900; 8]);
        for round in threads.values().flat_map(|calls| calls.chunks(3)) {
            let name = round[1].rsplit_once(" = ").unwrap().1;
            assert_eq!(round[2], format!("clReleaseMemObject(memobj={name}) = CL_SUCCESS"));
        }
    }
}

#[test]
fn a_device_is_named_where_the_program_first_gets_it() {
    let sandbox = with_fake();
    let from_type = clmux_tests::program(
        "int main(void) { print_members(clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL)); }",
    );
    for (program, words) in
        [(scene(""), "devices=[device1<fake-c0>]"), (from_type, "param_value=[device1<fake-c0>]")]
    {
        let outcome = sandbox.traced("calls", &program).ok();
        assert_eq!(outcome.logs(&[words]).stderr.matches("device1<").count(), 1);
    }
}

const MISTAKE: &str = "static inline __attribute__((always_inline)) void blunder(void) {
    OK(clFinish(NULL) - CL_INVALID_COMMAND_QUEUE);
}";

#[test]
fn a_failure_names_its_function_file_and_line_under_both_loaders_and_another_layer() {
    let sandbox = with_fake();
    let theirs = sandbox.put("theirs.so", &clmux_tests::layer("theirs"));
    for flag in ["-O0", "-O2", "-no-pie", "-gz"] {
        let run = sandbox.traced("errors", &scene_with(MISTAKE, "blunder()").flag(flag));
        let beneath = run.clone().env_list("OPENCL_LAYERS", [sandbox.layer(), theirs.clone()]);
        for run in sandbox.on_both_loaders(run).into_iter().chain([beneath]) {
            assert_eq!(
                run.ok().stderr.lines().skip(1).collect::<Vec<_>>(),
                ["  at blunder (test.c:2)", "    called from main (test.c:4)"]
            );
        }
    }
}

#[test]
fn without_debug_information_a_failure_has_the_offset_that_addr2line_takes() {
    let sandbox = with_fake();
    let whole = scene_with(MISTAKE, "blunder()").path();
    let tool = |name: &str, words: &[&str]| sandbox.command(name).args(words).ok().stdout;
    let place = || {
        let trace = sandbox.clmux_trace(&["--errors", "./bare"]).ok().stderr;
        trace.lines().nth(1).unwrap().to_owned()
    };
    sandbox.copy("whole", &whole);
    tool("strip", &["whole", "-o", "bare"]);
    let bare = place();
    let offset = bare.strip_prefix("  at bare+").unwrap_or_else(|| panic!("{bare}"));
    assert!(tool("addr2line", &["-e", "whole", offset]).contains("test.c:2"));

    tool("strip", &["--strip-debug", "whole", "-o", "bare"]);
    assert_eq!(place(), format!("  at main (bare+{offset})"));
    tool("objcopy", &["--add-gnu-debuglink=whole", "bare"]);
    assert_eq!(place(), "  at blunder (test.c:2)");
}

#[test]
#[ignore = "needs g++ and the C++ bindings; run by `cargo xtask test --all`"]
fn the_cpp_bindings_do_not_get_the_blame() {
    let sandbox = with_real("pocl");
    let source = "#define CL_HPP_TARGET_OPENCL_VERSION 300\n#include <CL/opencl.hpp>\n\
                  int main() {\n cl::Context context(CL_DEVICE_TYPE_ALL);\n cl::Buffer none(context, 0, 0);\n}";
    sandbox.write("bound.cpp", source);
    sandbox.command("c++").args(["-g", "bound.cpp", "-obound", "-Lprefix/lib", "-lOpenCL"]).ok();
    let trace = sandbox.clmux_trace(&["--errors", "./bound"]).ok().stderr;
    assert_eq!(trace.lines().last(), Some("  at main (bound.cpp:5)"), "{trace}");
}

#[test]
fn an_argument_that_the_driver_describes_has_its_name_and_type() {
    let program = scene(
        r#"program = program_from("typedef int own; kernel void k(global float *out, float factor, short3 by, own n) {}");
        OK(clBuildProgram(program, 0, NULL, "-cl-kernel-arg-info", NULL, NULL));
        kernel = clCreateKernel(program, "k", NULL);
        OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer)), OK(clSetKernelArg(kernel, 1, 4, &(float){2}));
        OK(clSetKernelArg(kernel, 2, 8, (short[4]){1, -2, 3})), OK(clSetKernelArg(kernel, 3, 4, &(int){17}));
        clSetKernelArg(kernel, 1, 8, &(double){2})"#,
    );
    let outcome = with_real("pocl").traced("calls", &program).ok();
    for words in [
        "arg_index=0<global float *out>, arg_size=8, arg_value=[mem1])",
        "arg_index=1<float factor>, arg_size=4, arg_value=[2.0])",
        "arg_index=2<short3 by>, arg_size=8, arg_value=[1, -2, 3])",
        "arg_index=3<own n>, arg_size=4, arg_value=[0x11])",
        "arg_index=1<float factor>, arg_size=8, arg_value=[0x4000000000000000]) = CL_INVALID_ARG_SIZE",
    ] {
        outcome.logs(&[words]);
    }
}

#[test]
fn a_probe_is_no_failure_but_too_little_room_is() {
    let program = scene(
        r#"cl_uint answer;
        REQUIRE(clGetDeviceInfo(device, 0x4000 /* NVIDIA's */, sizeof answer, &answer, NULL) == CL_INVALID_VALUE);
        REQUIRE(clGetDeviceIDs(platform_at(0), CL_DEVICE_TYPE_GPU, 0, NULL, &answer) == CL_DEVICE_NOT_FOUND);
        cl_context_properties on[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform_at(0), 0};
        REQUIRE(!clCreateContextFromType(on, CL_DEVICE_TYPE_GPU, NULL, NULL, NULL));
        if (argc > 1) clGetDeviceInfo(device, CL_DEVICE_NAME, 1, &answer, NULL)"#,
    );
    let sandbox = with_fake();
    let run =
        sandbox.clmux_trace(&["--errors", "--summary", "--error-exitcode=9"]).arg(program.path());
    assert!(!run.clone().ok().logs(&["calls, 0 errors"]).stderr.contains(") = "));
    let outcome = run.arg("short").finish();
    assert_eq!(
        outcome
            .logs(&["CL_DEVICE_NAME", "= CL_INVALID_VALUE"])
            .logs(&["calls, 1 error"])
            .status
            .code(),
        Some(9)
    );
}

#[test]
fn a_query_of_the_wrong_object_or_with_a_bad_input_is_no_probe() {
    let sandbox = with_simulator();
    for query in [
        "clGetDeviceInfo(device, CL_PLATFORM_NAME, 0, NULL, &size)",
        "clGetPlatformInfo(platform_at(0), CL_DEVICE_NAME, 0, NULL, &size)",
        "clGetKernelSubGroupInfo(kernel, device, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, 0, NULL, 0, NULL, &size)",
    ] {
        let program = simulated(&format!("size_t size; REQUIRE({query} == CL_INVALID_VALUE)"));
        let run = sandbox.clmux_trace(&["--errors", "--error-exitcode=9"]).arg(program.path());
        assert_eq!(run.finish().logs(&["= CL_INVALID_VALUE"]).status.code(), Some(9));
    }
}
