//! Memory and time in long runs, on a driver whose own share of both is small.

use crate::support::{Machine, scene};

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
    let outcome = Machine::with_fake().checked(&[], &program).ok();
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
        clFinish(any), clFinish(queue), clFinish(second)"#,
    );
    let machine = Machine::with_fake();
    let instructions = |count: u32| {
        let run = machine.layered(&program).env("COUNT", count.to_string());
        let run = run.under(["valgrind", "-q", "--tool=callgrind", "--callgrind-out-file=counts"]);
        assert!(!run.ok().logs(&["note: ", "arguments' names"]).stderr.contains("]: "));
        let counts = machine.text("counts");
        let total = counts.lines().find_map(|line| line.strip_prefix("summary: "));
        total.unwrap().parse::<f64>().unwrap()
    };
    let [few, more, most] = [300, 900, 4500].map(instructions);
    let [early, late] = [(more - few) / 600.0, (most - more) / 3600.0];
    assert!(late < 1.15 * early, "{early} for each command, and then {late}");
}
