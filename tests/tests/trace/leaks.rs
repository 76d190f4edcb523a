//! `--leaks`

use clmux_tests::{Build, Outcome, layer, library};

use crate::support::{Tracing, scene, scene_with, with_fake, with_real};

/// The report's lines, less the process.
fn report(outcome: &Outcome) -> Vec<&str> {
    outcome
        .stderr
        .split_once("] leaks: ")
        .unwrap_or_else(|| panic!("{outcome}"))
        .1
        .lines()
        .collect()
}

#[test]
fn each_leak_has_its_type_size_and_maker_and_none_is_the_tracers_own() {
    let sandbox = with_real("pocl");
    let program = scene(
        "cl_event event;
        launch_on(queue, NULL, &event), launch(), first_number();
        OK(clRetainMemObject(buffer)), OK(clRetainMemObject(buffer)), OK(clRetainDevice(device));
        clCreateImage2D(context, 0, &(cl_image_format){CL_RGBA, CL_FLOAT}, 4, 2, 0, NULL, NULL);
        OK(clCreateKernelsInProgram(program, 4, (cl_kernel[4]){0}, NULL));
        clSVMAlloc(context, 0, 100, 0), clSVMFree(context, clSVMAlloc(context, 0, 200, 0));
        OK(clEnqueueSVMFree(queue, 1, (void *[]){clSVMAlloc(context, 0, 300, 0)}, NULL, NULL, 0, NULL, NULL));
        OK(clFinish(queue)), tear_down()",
    );
    for run in sandbox.on_both_loaders(sandbox.traced("leaks,summary", &program)) {
        assert_eq!(
            report(&run.ok()),
            [
                "5 objects never released",
                "  mem1: cl_mem of 256 bytes, 2 references, from clCreateBuffer on t1 at set_up (scene.h:22)",
                "    called from main (test.c:2)",
                "  mem2: cl_mem of 128 bytes, 1 reference, from clCreateImage2D on t1 at main (test.c:5)",
                "  kernel2<add>: cl_kernel, 1 reference, from clCreateKernelsInProgram on t1 at main (test.c:6)",
                "  event1: cl_event, 1 reference, from clEnqueueNDRangeKernel on t1 at launch_on (scene.h:28)",
                "    called from main (test.c:3)",
                "  svm1: SVM allocation of 100 bytes, 1 reference, from clSVMAlloc on t1 at main (test.c:7)",
            ]
        );
    }
}

/// Calls what it is given from its destructor.
fn late_library() -> Build {
    library("void (*at_end)(void); __attribute__((destructor)) static void end(void) { at_end(); }")
}

#[test]
fn the_report_follows_exit_handlers_and_the_destructors_of_the_program_and_its_plugins() {
    let sandbox = with_fake();
    let plugin = sandbox.put("plugin.so", &late_library().linked());
    let program = scene_with(
        "static void release_buffer(void) { OK(clReleaseMemObject(buffer)); }
        static void release_context(void) { OK(clReleaseContext(context)); }
        __attribute__((constructor)) static void before_opencl_starts(void) { atexit(release_buffer); }
        __attribute__((destructor)) static void release_kernel(void) { OK(clReleaseKernel(kernel)); }",
        r#"*(void **)dlsym(dlopen(argv[1], RTLD_NOW), "at_end") = release_context;
        OK(clReleaseProgram(program)), OK(clReleaseCommandQueue(queue))"#,
    );
    for run in sandbox.on_both_loaders(sandbox.traced("leaks", &program).arg(&plugin)) {
        assert_eq!(report(&run.ok()), ["0 objects never released"]);
    }
}

#[test]
fn the_command_sees_the_destructor_of_a_library_that_is_not_linked_to_the_loader() {
    let sandbox = with_fake();
    let program = scene(r#"*(void **)dlsym(dlopen(argv[1], RTLD_NOW), "at_end") = tear_down"#);
    let run = sandbox.clmux_trace(&["--leaks", "--"]).args([program.path(), late_library().path()]);
    assert_eq!(report(&run.ok()), ["0 objects never released"]);
}

#[test]
fn other_layers_are_finalised_and_the_last_releases_are_still_seen() {
    let sandbox = with_fake();
    let program = scene(r#"*(void **)dlsym(dlopen(argv[1], RTLD_NOW), "at_end") = tear_down"#);
    let run = sandbox.clmux_trace(&["--leaks", "--"]).args([program.path(), late_library().path()]);
    let theirs = sandbox.put("theirs.so", &layer("theirs"));
    let outcome = run.env("OPENCL_LAYERS", theirs).ok();
    assert_eq!(report(&outcome), ["0 objects never released"]);
    assert_eq!(outcome.lines().last(), Some(&"theirs ends"), "{outcome}");
}

#[test]
fn leaks_from_one_line_are_one_group() {
    let program = scene(
        "for (int i = 0; i < 5000; i++) clCreateBuffer(context, 0, 4096, NULL, NULL);
        clCreateKernel(program, \"a\", NULL), clCreateKernel(program, \"b\", NULL);
        tear_down()",
    );
    assert_eq!(
        report(&with_fake().traced("leaks", &program).ok()),
        [
            "5002 objects never released",
            "  5,000 buffers, 20 MB, from clCreateBuffer at main (test.c:2): mem2, mem3, mem4, ...",
            "  2 kernels, from clCreateKernel at main (test.c:3): kernel2<a>, kernel3<b>",
        ]
    );
}

#[test]
fn no_report_calls_a_driver() {
    let sandbox = with_fake();
    let program = scene(
        "launch();
        void **table = *(void ***)context;
        for (int slot = 0; slot < SLOTS; slot++) table[slot] = abort;
        void *objects[] = {device, context, queue, program, kernel, buffer};
        for (size_t i = 0; i < LENGTH(objects); i++) *(long *)objects[i] = 1",
    );
    for run in sandbox.on_both_loaders(sandbox.traced("leaks,summary,timeline", &program)) {
        assert_eq!(report(&run.ok())[0], "5 objects never released");
    }
}
