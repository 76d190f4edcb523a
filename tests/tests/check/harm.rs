//! Correct programs that meet the checker's own builds, buffers and commands.

use clmux_tests::{Build, Outcome, library};

use crate::support::{CLEAN, Machine, ZONES_ONLY, c_program, fake, scene};

const OVERFLOW: &str =
    "set(poke, 2, BYTES + 1), launch(queue, poke, 1, NO_EVENTS), clFinish(queue)";

/// With the tracer beneath the checker, where it sees what the driver does.
fn under_tracer(machine: &Machine, modes: &str, program: &Build) -> Outcome {
    let tracer = machine.sandbox.path("prefix/lib/libclmux_trace.so");
    machine.checked(&[], program).env("OPENCL_LAYERS", tracer).env("CLMUX_TRACE", modes).ok()
}

#[test]
fn a_binary_is_that_of_the_build_though_a_header_has_changed_since() {
    let program = scene(
        r##"static unsigned char bytes[1 << 22];
        const unsigned char *start = bytes;
        char options[999] = "-I ", name[] = "0.bin";
        REQUIRE(getcwd(options + 3, 900));
        cl_program built[2];
        for (int i = 0; i < 2; i++, name[0]++) {
            FILE *file = fopen(getenv("LOAD") ? name : "value.h", getenv("LOAD") ? "r" : "w");
            if (getenv("LOAD")) {
                size_t size = fread(bytes, 1, sizeof bytes, file);
                built[i] = clCreateProgramWithBinary(context, 1, &device, &size, &start, NULL, NULL);
            } else {
                fprintf(file, "#define VALUE %d\n", i + 1);
                built[i] = program_from("#include \"value.h\"\nkernel void k(global int *a) { *a = VALUE; }");
            }
            fclose(file), REQUIRE(!clBuildProgram(built[i], 0, NULL, options, NULL, NULL));
            cl_kernel kernel = clCreateKernel(built[i], "k", NULL);
            set(kernel, 0, a), launch(queue, kernel, 1, NO_EVENTS), read_all(queue, a, NO_EVENTS), SAY("%d", *numbers);
        }
        for (name[0] = '0'; name[0] < '2'; name[0]++) {
            size_t size;
            clGetProgramInfo(built[name[0] - '0'], CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
            clGetProgramInfo(built[name[0] - '0'], CL_PROGRAM_BINARIES, sizeof start, &start, NULL);
            FILE *file = fopen(name, "w");
            fwrite(bytes, 1, size, file), fclose(file);
        }"##,
    );
    let machine = Machine::with("pocl");
    machine.checked(&[], &program).prints(&["1", "2"]);
    machine.plain(program.path()).env("LOAD", "1").prints(&["1", "2"]);
}

#[test]
fn a_compilers_warning_is_printed_as_often_as_without_the_checker() {
    let program = scene(
        r##"clBuildProgram(program_from("#warning look\nkernel void k(int a) {}"), 0, NULL, "-DA", NULL, NULL)"##,
    );
    let plain = Machine::with("pocl").plain(program.path()).ok();
    plain.logs(&["1 warning generated"]);
    assert_eq!(Machine::with("pocl").checked(&[], &program).ok().stderr, plain.stderr + CLEAN);
}

#[test]
fn pocl_under_another_name_does_the_same_and_still_has_guard_zones() {
    let machine = Machine::with("pocl");
    let front = machine.sandbox.put("libGLESv2.so", &library(include_str!("c/front.c")));
    let behind = |run: clmux_tests::Run| {
        run.env("CLMUX_BACKEND", &front).env("CLMUX_BACKEND_ONLY", "1").arg("right")
    };
    let correct = c_program("correct.c");
    let plain = behind(machine.plain(correct.path())).ok();
    assert!(plain.stdout.contains("native: "), "{plain}");
    behind(machine.checked(&["--error-exitcode=9"], &correct)).prints(&plain.lines());

    let wrong = scene(&format!(r#"SAY("%s", platform_name(platform_at(0))), {OVERFLOW}"#));
    behind(machine.checked(&[ZONES_ONLY], &wrong))
        .prints(&["Front"])
        .logs(&["error[buffer-overflow]"]);
}

#[test]
fn a_gpu_that_is_not_known_gets_its_buffers_as_they_were_asked_for() {
    let program = scene("");
    let on = |name| Machine::with_built(&fake().text("NAME", name).text("DEVICES", "g"));
    let seen = |name| under_tracer(&on(name), "calls", &program).stderr;
    let (stranger, known) = (seen("Stranger"), seen("NVIDIA CUDA"));
    assert!(stranger.contains("note: guard zones are off"), "{stranger}");
    assert_eq!([&stranger, &known].map(|it| it.contains("size=256, host_ptr")), [true, false]);
}

/// Or else NVIDIA's driver copies it through the host.
#[test]
fn a_large_buffer_is_not_the_last_part_of_its_whole_to_be_used() {
    let machine = Machine::with_built(&fake().text("NAME", "NVIDIA CUDA").text("DEVICES", "g"));
    let migrations = |size, between| {
        let program = scene(&format!(
            "cl_mem own = clCreateBuffer(context, 0, {size}, NULL, NULL);
            {between};
            clReleaseMemObject(own)"
        ));
        under_tracer(&machine, "calls", &program)
            .stderr
            .matches("clEnqueueMigrateMemObjects")
            .count()
    };
    for (between, expected) in [
        ("fill(queue, own, 0, 4, NO_EVENTS)", 1),
        ("fill(queue, own, 0, 4, NO_EVENTS), clFinish(queue)", 1),
        ("fill(queue, own, 0, 4, NO_EVENTS), clFinish(queue), fill(queue, a, 0, 4, NO_EVENTS)", 0),
        ("fill(queue, own, 0, 4, NO_EVENTS), clReleaseCommandQueue(queue)", 0),
        ("fill(queue, own, 0, 4, NO_EVENTS), part_of(own, 0, 0, 4)", 0),
        (
            "clEnqueueMapBuffer(queue, own, CL_TRUE, CL_MAP_READ, 0, 4, NO_EVENTS, NULL), fill(queue, own, 64, 4, NO_EVENTS)",
            0,
        ),
        // That one is the program's own.
        (
            "fill(queue, own, 0, 4, NO_EVENTS), clEnqueueMigrateMemObjects(queue, 1, &own, CL_MIGRATE_MEM_OBJECT_HOST, NO_EVENTS)",
            1,
        ),
        ("", 0),
    ] {
        assert_eq!(migrations(1 << 16, between), expected, "{between}");
    }
    assert_eq!(migrations(4096, "fill(queue, own, 0, 4, NO_EVENTS)"), 0);
}

#[test]
fn a_context_ends_though_all_was_released_while_a_kernel_ran() {
    let program = scene(
        r#"static atomic_int has_ended;
        void note_end(cl_context context, void *unused) { has_ended = 1; }
        for (int is_set_first = 0; is_set_first < 2; is_set_first++, has_ended = 0) {
            cl_context own = context_on(platform_at(0));
            const char *source = "kernel void k(global int *a) { volatile int x = 0; for (int i = 0; i < 60000; i++) x += i; *a = x; }";
            cl_program built = clCreateProgramWithSource(own, 1, &source, NULL, NULL);
            REQUIRE(!clBuildProgram(built, 0, NULL, "-DA", NULL, NULL));
            cl_kernel kernel = clCreateKernel(built, "k", NULL);
            cl_command_queue on = clCreateCommandQueue(own, device, 0, NULL);
            cl_mem out = clCreateBuffer(own, 0, 4, NULL, NULL);
            if (is_set_first) clSetContextDestructorCallback(own, note_end, NULL);
            set(kernel, 0, out);
            for (int i = 0; i < 2000; i++) launch(on, kernel, 1, NO_EVENTS);
            clReleaseCommandQueue(on), clReleaseKernel(kernel), clReleaseProgram(built), clReleaseMemObject(out);
            if (!is_set_first) clSetContextDestructorCallback(own, note_end, NULL);
            clReleaseContext(own);
            for (int patience = 30000; patience-- && !has_ended;) usleep(1000);
            SAY("%d", has_ended);
        }"#,
    );
    let machine = Machine::with("pocl");
    assert_eq!(machine.checked(&[ZONES_ONLY], &program).prints(&["1", "1"]).stderr, CLEAN);
    machine.checked(&[], &program).prints(&["1", "1"]).logs(&["4000 launches were checked inside"]);
}

#[test]
fn a_driver_that_has_shut_down_shows_no_overflow() {
    let program = scene(
        r#"launch(queue, scale, 1, NO_EVENTS), clFinish(queue), set(scale, 0, b);
        setenv("SHUT_DOWN", "1", 1), launch(queue, scale, 1, NO_EVENTS), clFinish(queue)"#,
    );
    let outcome = Machine::with_fake_intel().checked(&["--error-exitcode=9"], &program).ok();
    assert!(!outcome.stderr.contains("]: "), "{outcome}");
}

#[test]
fn a_query_that_the_driver_does_not_know_is_asked_once() {
    let program = scene("clGetContextInfo(context, 0x4999, 4, numbers, NULL)");
    let outcome = under_tracer(&Machine::with("pocl"), "calls", &program);
    outcome.logs(&["query-unknown in 1 call"]);
    assert_eq!(outcome.stderr.matches("param_name=0x4999").count(), 1, "{outcome}");
}
