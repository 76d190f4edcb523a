//! Memory and time in long runs, on a driver whose own share of both is small.

use crate::support::{Machine, ZONES_ONLY, scene};

#[test]
fn memory_is_bounded_over_ten_million_calls() {
    // The tables of released objects are full before the first figure is taken.
    let program = scene(
        r#"long early = 0;
        for (int round = 0; round < 1000000; round++) {
            if (round == 400000) early = footprint().heap;
            if (round % 20 == 0) clReleaseMemObject(a), a = clCreateBuffer(context, 0, BYTES, NULL, NULL);
            if (round % 50 == 0) clFinish(queue), clReleaseCommandQueue(queue), queue = clCreateCommandQueue(context, device, 0, NULL);
            set(scale, 0, a), set(scale, 1, round), set(scale, 2, round), clRetainMemObject(a), clReleaseMemObject(a);
            clEnqueueWriteBuffer(queue, a, CL_FALSE, 0, 4, numbers, NO_EVENTS);
            launch(queue, scale, 1, 0, NULL, &event), clFlush(queue), clReleaseEvent(event);
            clSetKernelArg(scale, 3, 4, numbers);
        }
        SAY("%ld", (footprint().heap - early) / 1024)"#,
    );
    let outcome = Machine::with_fake_intel().checked(&[], &program).ok();
    outcome.logs(&["1000000 times: argument-index"]).logs(&["1 error and 0 warnings"]);
    assert!(outcome.stdout.trim().parse::<i64>().unwrap() < 512, "KiB more: {outcome}");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn instructions_are_linear_in_the_commands_in_flight() {
    let program = scene(
        r#"int count = atoi(getenv("COUNT"));
        cl_command_queue any = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
        cl_mem large = filled(0, 4 * count + 4);
        launch(queue, scale, 1, 0, NULL, &event);
        for (int i = 0; i < count; i++) {
            launch(i % 3 == 0 ? queue : i % 3 == 1 ? second : any, scale, 1, 1, &(cl_event){event}, &event);
            clEnqueueWriteBuffer(any, large, CL_FALSE, 4 * i, 4, numbers, NO_EVENTS);
            clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, 4, &(cl_int){0}, NULL);
        }
        clFlush(queue), clFlush(second), clFinish(any), clFinish(queue), clFinish(second)"#,
    );
    is_linear(&program);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn instructions_are_linear_in_the_mappings_of_one_buffer() {
    is_linear(&scene(
        r#"int count = atoi(getenv("COUNT"));
        cl_mem large = filled(0, 256 * count);
        void **held = calloc(count, sizeof *held);
        clEnqueueMapBuffer(queue, large, CL_TRUE, CL_MAP_READ, 128 * count, 128 * count, NO_EVENTS, NULL);
        for (int i = 0; i < count; i++) {
            held[i] = clEnqueueMapBuffer(queue, large, CL_TRUE, CL_MAP_WRITE, 128 * i, 64, NO_EVENTS, NULL);
            clEnqueueWriteBuffer(queue, large, CL_TRUE, 128 * i + 64, 64, numbers, NO_EVENTS);
        }
        for (int i = 0; i < count; i++) clEnqueueUnmapMemObject(queue, large, held[i], NO_EVENTS)"#,
    ));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn instructions_are_linear_in_the_waits_beside_a_released_queue() {
    is_linear(&scene(
        r#"int count = atoi(getenv("COUNT"));
        cl_mem other = filled(0, BYTES);
        for (int i = 0; i < count; i++) launch(second, scale, 1, 0, NULL, &event);
        clReleaseCommandQueue(second);
        for (int i = 0; i < count; i++) read_all(queue, other, NO_EVENTS)"#,
    ));
}

/// For a program whose work grows with the variable `COUNT`.
#[cfg(target_arch = "x86_64")]
#[track_caller]
fn is_linear(program: &clmux_tests::Build) {
    let machine = Machine::with_fake_intel();
    let instructions = |count: u32| {
        let run = machine.layered(program).env("COUNT", count.to_string());
        let run = run.under(["valgrind", "-q", "--tool=callgrind", "--callgrind-out-file=counts"]);
        let outcome = run.ok();
        assert!(!outcome.logs(&["note: ", "arguments' names"]).stderr.contains("]: "), "{outcome}");
        let counts = machine.text("counts");
        let total = counts.lines().find_map(|line| line.strip_prefix("summary: "));
        total.unwrap().parse::<f64>().unwrap()
    };
    let [few, more, most] = [300, 900, 4500].map(instructions);
    let [early, late] = [(more - few) / 600.0, (most - more) / 3600.0];
    assert!(late < 1.15 * early, "{early} for each command, and then {late}");
}

/// The peak of the memory of `body`, in MiB: checked less unchecked.
fn extra_memory(machine: &Machine, body: &str) -> i64 {
    let program = scene(&format!(
        r#"launch(queue, scale, 1, NO_EVENTS), clFinish(queue);
        {body};
        FILE *status = fopen("/proc/self/status", "r");
        for (char line[99]; fgets(line, sizeof line, status);) if (strstr(line, "VmHWM:")) SAY("%d", atoi(line + 6) / 1024)"#
    ));
    let (plain, checked) = (machine.plain(program.path()), machine.checked(&[], &program));
    // The compiler's memory is no part of it, so the driver's cache is filled first.
    let [_, _, plain, checked] = [plain.clone(), checked.clone(), plain, checked].map(|run| {
        let outcome = run.ok();
        assert!(!outcome.stderr.contains("]: "), "{outcome}");
        outcome.stdout.trim().parse::<i64>().unwrap()
    });
    checked - plain
}

#[test]
fn memory_is_bounded_with_many_launches_in_flight() {
    let extra = extra_memory(
        &Machine::with("pocl"),
        r#"cl_kernel halves[] = {clCreateKernel(program, "move", NULL), clCreateKernel(program, "move", NULL)};
        set(halves[0], 0, a), set(halves[0], 1, b), set(halves[1], 0, b), set(halves[1], 1, a);
        clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL);
        for (int i = 0; i < 20000; i++) launch(queue, halves[i & 1], 1, NO_EVENTS);
        clSetUserEventStatus(gate, CL_COMPLETE), clFinish(queue)"#,
    );
    assert!(extra < 40, "{extra} MiB more");
}

#[test]
fn memory_is_bounded_with_many_queues_and_buffers() {
    let extra = extra_memory(
        &Machine::with("pocl"),
        r#"static cl_command_queue queues[10000];
        for (int i = 0; i < LENGTH(queues); i++) {
            queues[i] = clCreateCommandQueue(context, device, 0, NULL), set(scale, 0, filled(0, 4));
            launch(queues[i], scale, 1, 1, &gate, &event);
        }
        clSetUserEventStatus(gate, CL_COMPLETE);
        for (int i = 0; i < LENGTH(queues); i++) clFinish(queues[i])"#,
    );
    assert!(extra < 100, "{extra} MiB more");
}

#[test]
fn memory_is_bounded_with_a_new_buffer_for_each_launch_in_flight() {
    for driver in ["pocl", "rusticl"] {
        let extra = extra_memory(
            &Machine::with(driver),
            r#"clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL);
            for (int i = 0; i < 20000; i++) set(scale, 0, a = filled(0, 4)), launch(queue, scale, 1, NO_EVENTS), clReleaseMemObject(a);
            clSetUserEventStatus(gate, CL_COMPLETE), clFinish(queue)"#,
        );
        assert!(extra < 100, "{extra} MiB more on {driver}");
    }
}

#[test]
fn an_overflow_deep_in_a_backlog_is_found_by_the_wait() {
    let found = |option: &str, flags: &str, target: &str, wait: &str| {
        let program = scene(&format!(
            r#"cl_command_queue on = clCreateCommandQueue(context, device, {flags}, NULL);
            cl_mem own = filled(0, BYTES);
            event = gate;
            for (int i = 0; i < 3000; i++) launch(on, scale, 1, 1, &(cl_event){{event}}, &event);
            set(poke, 0, {target}), set(poke, 2, BYTES + 2), launch(on, poke, 1, 1, &(cl_event){{event}}, &event);
            for (int i = 0; i < 9; i++) launch(on, scale, 1, 1, &(cl_event){{event}}, &event);
            clSetUserEventStatus(gate, CL_COMPLETE), clFlush(on);
            {wait};
            _exit(0)"#
        ));
        let machine = Machine::with("pocl");
        machine.checked(&["--json=out.json", option], &program).ok();
        let [finding] = &machine.findings("out.json")[..] else { panic!("{wait}") };
        finding.to_string()
    };
    let alone = "`global char *bytes`, was written up to 2 bytes past the end";
    for wait in [
        "clWaitForEvents(1, &event)",
        "read_all(on, b, NO_EVENTS)",
        "read_all(second, b, 1, &event, NULL)",
        "clEnqueueMarkerWithWaitList(second, 1, &event, NULL), clFinish(second)",
        "clReleaseMemObject(own), clFinish(on)",
        "for (int status = 1; status;) clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, 4, &status, NULL); clFinish(second)",
    ] {
        assert!(found(ZONES_ONLY, "0", "own", wait).contains(alone), "{wait}");
        assert!(found("--disable=", "0", "own", wait).contains("poke writes 1 byte"), "{wait}");
    }
    let shared = found(ZONES_ONLY, "CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE", "a", "clFinish(on)");
    let words =
        ["a kernel wrote up to 2 bytes past", "<scale> was launched", "<poke> was launched"];
    assert!(words.iter().all(|words| shared.contains(words)), "{shared}");
}
