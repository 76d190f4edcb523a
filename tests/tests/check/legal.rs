//! Programs that look wrong and are not, beside their nearest neighbours that are.

use clmux_tests::{Outcome, Run, library};

use crate::support::{Machine, ZONES_ONLY, scene};

/// Runs `body` on PoCL, with the `features` of `c/pretend.c` if there are any. It must print the
/// same as it does unchecked, and get exactly the `findings`.
#[track_caller]
fn gets(features: &str, body: &str, findings: &[&str]) -> Outcome {
    let (machine, program) = (Machine::with("pocl"), scene(body));
    let plain = pretending(machine.plain(program.path()), features).ok();
    // The checks inside kernels would know the source of a binary that this process has built.
    let options = if body.contains(RELOAD) { &[ZONES_ONLY][..] } else { &[] };
    let checked = pretending(machine.checked(options, &program), features).prints(&plain.lines());
    assert_eq!(headings(&checked), findings, "{checked}");
    checked
}

fn pretending(run: Run, features: &str) -> Run {
    if features.is_empty() {
        return run;
    }
    run.env("OPENCL_LAYERS", library(include_str!("c/pretend.c")).path()).env("PRETEND", features)
}

fn headings(outcome: &Outcome) -> Vec<&str> {
    let lines =
        outcome.stderr.lines().filter(|it| it.starts_with("error[") || it.starts_with("warning["));
    lines.map(|line| line.split(':').next().unwrap()).collect()
}

/// Makes `program` anew from its binary, whose arguments PoCL does not describe.
const RELOAD: &str = r#"size_t size;
    clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    const unsigned char *binary = malloc(size);
    clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL);
    program = clCreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, NULL);
    REQUIRE(!clBuildProgram(program, 0, NULL, "", NULL, NULL));"#;

fn from_binary(source: &str) -> String {
    format!(
        r#"program = program_from("{source}"), clBuildProgram(program, 0, NULL, "-DQ=1", NULL, NULL);
        {RELOAD} cl_kernel kernel = clCreateKernel(program, "k", NULL);"#
    )
}

#[test]
fn a_refusal_that_no_rule_explains_is_a_warning() {
    let copy = r#"cl_mem from = clCreateImage(context, 0, &RGBA, &(cl_image_desc){CL_MEM_OBJECT_IMAGE1D_BUFFER, 8, .buffer = a}, NULL, NULL);
        cl_mem to = clCreateImage(context, 0, &RGBA, &(cl_image_desc){CL_MEM_OBJECT_IMAGE1D_BUFFER, 8, .buffer = b}, NULL, NULL);
        SAY("%d", clEnqueueCopyImage(queue, from, to, SIZES(0, 0, 0), SIZES(0, 0, 0), SIZES(8, 1, 1), NO_EVENTS))"#;
    gets("", copy, &["warning[call-refused]"]);
    let build = |options| {
        format!(
            r#"SAY("%d", clBuildProgram(program_from(SOURCE), 0, NULL, "{options}", NULL, NULL))"#
        )
    };
    gets("refusing", &build("-D A=1 -Ihere -cl-strict-aliasing"), &["warning[call-refused]"]);
    gets("refusing", &build(r#"-I \"my folder\" -DA=\"1 + 2\""#), &["warning[call-refused]"]);
    gets("refusing", &build("-D A=1 -O9"), &["error[build-options]"]);
    gets("refusing", &build(r#"-I \"my folder\" -O9"#), &["error[build-options]"]);
    // That is how the specification spells it for the linker.
    let link = r#"program = program_from(SOURCE), clCompileProgram(program, 0, NULL, "", 0, NULL, NULL, NULL, NULL);
        clLinkProgram(context, 0, NULL, "-cl-no-signed-zeroes", 1, &program, NULL, NULL, NULL)"#;
    gets("", link, &["warning[call-refused]"]);
}

#[test]
fn a_program_that_has_waited_is_not_blamed_for_a_late_status() {
    let with = |wait| {
        format!(
            r#"queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
            fill(queue, a, 0, 4, 0, NULL, &event), {wait}(queue);
            SAY("%d", clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, 8, numbers, NULL)), clFinish(queue)"#
        )
    };
    gets("late", &with("clFinish"), &["warning[call-failed]"]);
    gets("late", &with("clFlush"), &["error[profiling]"]);
}

#[test]
fn what_the_device_lacks_gets_the_drivers_answer() {
    for (call, lack) in [
        ("clSetDefaultDeviceCommandQueue(context, device, NULL)", "queues of its own"),
        (
            "!clCreateProgramWithIL(context, (int[]){0x07230203, 0x10000, 0, 1, 0}, 20, NULL)",
            "SPIR-V",
        ),
    ] {
        gets("", &format!(r#"SAY("%d", {call})"#), &["warning[unsupported]"]).logs(&[lack]);
    }
    let (machine, program) = (
        Machine::with("rusticl"),
        scene(
            r#"clSVMFree(context, numbers), SAY("%d", clEnqueueSVMFree(queue, 1, (void *[]){numbers}, NULL, NULL, NO_EVENTS))"#,
        ),
    );
    let checked =
        machine.checked(&[], &program).prints(&machine.plain(program.path()).ok().lines());
    assert_eq!(headings(&checked), ["warning[unsupported]"]);
}

#[test]
fn a_mistake_that_cannot_crash_the_driver_gets_its_answer() {
    let body = r#"SAY("%d", clEnqueueReadBuffer(queue, a, CL_TRUE, 0, 4, NULL, 1, NULL, NULL))"#;
    gets("", body, &["error[bad-pointer]"]);
}

#[test]
fn a_native_kernel_may_have_no_buffer_in_a_place() {
    let body = r#"void run(void *pair) { SAY("%d", ((void **)pair)[0] != NULL); }
        cl_mem pair[] = {a, NULL};
        clEnqueueNativeKernel(queue, run, pair, sizeof pair, 2, pair, (const void *[]){pair, pair + 1}, NO_EVENTS), clFinish(queue)"#;
    // PoCL refuses that.
    gets("", body, &["warning[call-refused]"]);
}

#[test]
fn the_function_that_frees_is_lent_its_queue() {
    let body = r#"static atomic_int is_done;
        void free_all(cl_command_queue own, cl_uint count, void **pointers, void *unused) {
            cl_context its;
            SAY("%d", clGetCommandQueueInfo(own, CL_QUEUE_CONTEXT, sizeof its, &its, NULL));
            clSVMFree(its, *pointers), is_done = 1;
        }
        void *memory = clSVMAlloc(context, 0, BYTES, 0);
        clSetKernelArgSVMPointer(poke, 0, memory), launch(second, poke, 1, NO_EVENTS);
        clEnqueueSVMFree(second, 1, &memory, free_all, NULL, 1, &gate, NULL), clReleaseCommandQueue(second);
        for (clSetUserEventStatus(gate, CL_COMPLETE); !is_done;) usleep(100)"#;
    gets("", body, &[]);
}

#[test]
fn an_atomic_flag_gives_order() {
    let with = |argument| {
        format!(
            r#"volatile char *flag = clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS, 4, 0);
            *flag = 0, clEnqueueWriteBuffer(queue, b, CL_FALSE, 0, BYTES, numbers, NO_EVENTS);
            {argument}, launch(queue, poke, 1, NO_EVENTS), clFlush(queue);
            while (!*flag) usleep(100);
            numbers[0]++, read_all(second, b, NO_EVENTS), clFinish(queue)"#
        )
    };
    gets("", &with("clSetKernelArgSVMPointer(poke, 0, (void *)flag)"), &[]);
    gets(
        "",
        &with("set(poke, 0, clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 4, (void *)flag, NULL))"),
        &[],
    );
}

#[test]
fn a_kernel_may_write_system_memory() {
    const UPLOAD: &str = "clEnqueueWriteBuffer(queue, b, CL_FALSE, 0, BYTES, numbers, NO_EVENTS)";
    const LAUNCH: &str = "launch(queue, poke, 1, NO_EVENTS)";
    const POINT: &str = "clSetKernelArgSVMPointer(poke, 0, numbers)";
    gets(
        "system",
        &format!("{UPLOAD}, {POINT}, {LAUNCH}, clFinish(queue), REQUIRE(*numbers)"),
        &[],
    );
    // Any kernel may have been given the address among its data.
    for both in [[UPLOAD, LAUNCH], [LAUNCH, UPLOAD]] {
        let body = format!("{}, ++*numbers, clFinish(queue)", both.join(", "));
        gets("system", &body, &["warning[possible-race]"]);
    }
    let after = format!("{LAUNCH}, clFinish(queue), {UPLOAD}, ++*numbers, clFinish(queue)");
    gets("system", &after, &["error[host-memory-changed]"]);
}

#[test]
fn a_pointer_stays_good_when_its_address_is_allocated_again() {
    let body = r#"void *old = clSVMAlloc(context, 0, 64 << 20, 0);
        clSetKernelArgSVMPointer(poke, 0, old), clSVMFree(context, old);
        REQUIRE(clSVMAlloc(context, 0, 64 << 20, 0) == old);
        SAY("%d", launch(queue, poke, 1, NO_EVENTS)), clFinish(queue)"#;
    gets("", body, &[]);
}

#[test]
fn other_memory_may_lie_where_a_free_of_unknown_time_has_run() {
    // The checker cannot tell when a native kernel, and so the free behind it, has run.
    let body = r#"void nothing(void *unused) {}
        size_t size = 64 << 20;
        char *old = clSVMAlloc(context, 0, size, 0), *other = clSVMAlloc(context, 0, BYTES, 0);
        char *page = (char *)((uintptr_t)old & ~4095);
        clEnqueueNativeKernel(queue, nothing, NULL, 0, 0, NULL, NULL, NO_EVENTS);
        clEnqueueSVMFree(queue, 1, (void *[]){old}, NULL, NULL, NO_EVENTS), clFlush(queue);
        while (mmap(page, size + 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != page) usleep(1000);
        SAY("%d", clEnqueueSVMMemcpy(queue, CL_TRUE, other, old + size - 4, 8, NO_EVENTS))"#;
    gets("", body, &[]);
}

#[test]
fn an_allocation_may_pass_the_limit_by_a_flag_or_on_an_old_platform() {
    gets("small", "clSVMAlloc(context, 1 << 23, 2 << 20, 0)", &[]);
    gets("small", "clSVMAlloc(context, 0, 2 << 20, 0)", &["error[buffer-size]"]);
    gets("small 1.2", "clCreateBuffer(context, 0, 2 << 20, NULL, NULL)", &[]);
    gets("small", "clCreateBuffer(context, 0, 2 << 20, NULL, NULL)", &["error[buffer-size]"]);
}

#[test]
fn any_query_may_hand_out_an_object() {
    for (make, ask) in [
        (
            "FETCH(clCreateCommandBufferKHR)(1, &queue, NULL, NULL)",
            "clGetCommandBufferInfoKHR)(object, 0x1299",
        ),
        (
            "FETCH(clCreateSemaphoreWithPropertiesKHR)(context, NULL, &(cl_int){0})",
            "clGetSemaphoreInfoKHR)(object, 0x2039",
        ),
    ] {
        let body = format!(
            r#"
            #define FETCH(name) ((name##_fn)clGetExtensionFunctionAddressForPlatform(platform_at(0), #name))
            void *object = {make};
            clReleaseContext(context), FETCH({ask}, sizeof context, &context, NULL);
            SAY("%d", !clCreateBuffer(context, 0, 4, NULL, NULL))"#
        );
        gets("queries", &body, &[]);
    }
}

#[test]
fn a_number_is_no_handle_though_nothing_declares_it() {
    let start = from_binary("kernel void k(global ulong *to, ulong tag) { *to = tag; }");
    let number = format!(
        r#"{start} set(kernel, 0, a), set(kernel, 1, b), clReleaseMemObject(b);
        SAY("%d", launch(queue, kernel, 1, NO_EVENTS)), SAY("%d", set(kernel, 1, b)), clFinish(queue)"#
    );
    gets("", &number, &[]);
    let buffer = scene(&format!(r#"{start} clReleaseMemObject(b), SAY("%d", set(kernel, 0, b))"#));
    Machine::with("pocl")
        .checked(&[], &buffer)
        .prints(&["-38"])
        .logs(&["error[use-after-release]"]);
}

#[test]
fn no_size_is_guessed_for_a_binarys_argument() {
    let start = from_binary("kernel void k(float gain) {}");
    gets("", &format!("{start} set(kernel, 0, 1.0)"), &["error[argument-size]"])
        .logs(&["argument 0 of k does not take 8 bytes"]);
}

#[test]
fn a_local_argument_may_be_empty_from_version_3_1() {
    let body = r#"SAY("%d", clSetKernelArg(clCreateKernel(program, "scratch", NULL), 0, 0, NULL))"#;
    gets("3.1", body, &[]);
    gets("3.0", body, &["error[argument-size]"]);
}

#[test]
fn groups_may_be_uneven_where_the_device_allows_it() {
    const ARM: &str = "cl_arm_non_uniform_work_group_size";
    let with = |options: &str| {
        format!(
            r#"program = program_from("kernel void k(int a) {{}}"), clBuildProgram(program, 0, NULL, {options:?} " -DQ=1", NULL, NULL);
            cl_kernel kernel = clCreateKernel(program, "k", NULL);
            set(kernel, 0, 1), SAY("%d", clEnqueueNDRangeKernel(queue, kernel, 1, NULL, SIZES(10), SIZES(4), NO_EVENTS)), clFinish(queue)"#
        )
    };
    let (error, warning) = (&["error[work-group-size]"], &["warning[call-refused]"]);
    // The option may come from a control, beneath the checker.
    gets("uneven", &with(""), &[]);
    gets("uneven refusing", &with(""), error);
    gets("uneven refusing", &with(r#""-cl-std=CL2.0""#), warning);
    gets("uneven", &with("-cl-std=CL2.0 -cl-uniform-work-group-size"), error);
    gets("even", &with("-cl-std=CL2.0"), error);
    gets(ARM, &with("-cl-arm-non-uniform-work-group-size"), &[]);
    gets(&format!("{ARM} refusing"), &with("-cl-arm-non-uniform-work-group-size"), warning);
}

#[test]
fn commands_block_on_a_queue_that_runs_them_in_the_caller() {
    let with = |flag| {
        format!(
            r#"cl_command_queue own = clCreateCommandQueue(context, device, {flag}, NULL);
            clEnqueueWriteBuffer(own, a, CL_FALSE, 0, BYTES, numbers, NO_EVENTS), ++*numbers;
            fill(queue, a, 0, 4, NO_EVENTS), clFinish(own), clFinish(queue)"#
        )
    };
    const INTEL: &str = "cl_intel_exec_by_local_thread";
    gets(INTEL, &with("CL_QUEUE_THREAD_LOCAL_EXEC_ENABLE_INTEL"), &[]);
    gets(INTEL, &with("0"), &["error[data-race]", "error[host-memory-changed]"]);
}

#[test]
fn a_2d_image_on_a_buffer_is_blamed_only_for_what_is_wrong() {
    let with = |offset, pitch| {
        format!(
            r#"cl_mem buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 512, (char *)aligned_alloc(4096, 4096) + {offset}, NULL);
            clCreateImage(context, 0, &RGBA, PLANE(.image_row_pitch = {pitch}, .buffer = buffer), NULL, &(cl_int){{0}})"#
        )
    };
    gets("planes", &with(4, 32), &["error[image-source]"])
        .logs(&["32 bytes that CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT"]);
    gets("planes", &with(0, 36), &["error[pitch]"]);
    gets("planes", &with(0, 96), &["error[image-size]"]);
    gets("planes", &with(0, 32), &["warning[call-refused]"]);
}

#[test]
#[ignore = "needs Intel's CPU runtime; run by `cargo xtask test --all`"]
fn on_a_driver_that_has_such_features() {
    let program = scene(
        r#"REQUIRE(!clSetKernelArg(clCreateKernel(program, "scratch", NULL), 0, 0, NULL));

        cl_command_queue own = clCreateCommandQueue(context, device, CL_QUEUE_THREAD_LOCAL_EXEC_ENABLE_INTEL, NULL);
        *numbers = 5, clEnqueueWriteBuffer(own, a, CL_FALSE, 0, BYTES, numbers, NO_EVENTS), ++*numbers;
        read_all(queue, a, NO_EVENTS), SAY("%d", *numbers);

        clEnqueueWriteBuffer(queue, b, CL_FALSE, 0, BYTES, numbers, NO_EVENTS);
        clSetKernelArgSVMPointer(poke, 0, numbers), launch(queue, poke, 1, NO_EVENTS), clFinish(queue), SAY("%d", *numbers);

        program = program_from("kernel void k(global int *a) { atomic_inc(a); }");
        REQUIRE(!clBuildProgram(program, 0, NULL, "", NULL, NULL));
        cl_kernel kernel = clCreateKernel(program, "k", NULL);
        set(kernel, 0, a), REQUIRE(!clEnqueueNDRangeKernel(queue, kernel, 1, NULL, SIZES(10), SIZES(4), NO_EVENTS));
        read_all(queue, a, NO_EVENTS), SAY("%d", *numbers)"#,
    );
    let machine = Machine::with_client("intel");
    let run = machine.checked(&[], &program).env("CLMUX_BUILD_OPTIONS", "-cl-std=CL3.0");
    let checked = run.prints(&["5", "1", "15"]);
    assert!(headings(&checked).is_empty(), "{checked}");
}
