//! Which kernel did it, under `check` and `trace`: after a failed wait, a crash or an interrupt.

use std::os::unix::process::ExitStatusExt;

use clmux_tests::{Build, Outcome, library};

use crate::support::{CLEAN, Machine, ZONES_ONLY, scene, scene_with};

/// After a launch of 13 work-items, it fails each wait as NVIDIA's driver does after a fault.
fn faulting() -> Machine {
    let faults = "
        static int is_dead;
        static cl_int fatal(void *queue, void *kernel, cl_uint n, void *offset, size_t *global, void *local, EVENTS) {
            return is_dead |= *global == 13, enqueued(queue, event);
        }
        static cl_int dead_finish(void *queue) { return is_dead ? CL_INVALID_COMMAND_QUEUE : finish(queue); }
        static cl_int dead_read(void *queue, void *buffer, cl_bool blocks, size_t at, size_t size, void *to, EVENTS) {
            return is_dead && blocks ? CL_OUT_OF_RESOURCES : enqueued(queue, event);
        }
        static cl_int dead_wait(void) { return is_dead ? -9999 : CL_SUCCESS; }
        static void *make_gate(void *context, cl_int *error) { return getenv(\"GATES\") ? make(context, error) : NULL; }
        __attribute__((constructor(400))) static void add_faults(void) {
            behaviour[SLOT_clEnqueueNDRangeKernel] = fatal, behaviour[SLOT_clFinish] = dead_finish;
            behaviour[SLOT_clEnqueueReadBuffer] = dead_read, behaviour[SLOT_clWaitForEvents] = dead_wait;
            behaviour[SLOT_clCreateUserEvent] = make_gate;
        }";
    let source = format!("#include \"fake_driver.c\"\n{}{faults}", include_str!("c/driver.c"));
    Machine::with_built(&library(&source))
}

fn run(machine: &Machine, tool: &[&str], program: &Build) -> Outcome {
    machine.tool(tool[0], &tool[1..]).arg(program.path()).finish()
}

fn launches(outcome: &Outcome) -> Vec<&str> {
    outcome.stderr.lines().filter(|line| line.contains(" was launched ")).map(str::trim).collect()
}

#[test]
fn a_failed_wait_lists_the_launches_since_the_last_good_one() {
    let machine = faulting();
    for wait in ["clFinish(queue)", "read_all(queue, a, NO_EVENTS)"] {
        let program = scene(&format!(
            "launch(queue, poke, 1, NO_EVENTS), {wait};
            for (int i = 0; i < 3; i++) launch(queue, poke, 2, NO_EVENTS);
            clEnqueueNDRangeKernel(queue, scale, 2, NULL, SIZES(13, 4), SIZES(1, 2), NO_EVENTS);
            {wait}"
        ));
        for tool in [&["check"][..], &["trace", "--errors"]] {
            let outcome = run(&machine, tool, &program);
            assert_eq!(
                launches(outcome.logs(&["4 launches not seen to end"])),
                [
                    "kernel2<poke> was launched 3 times on queue1 with the global size [2] at cases (test.c:2)",
                    "kernel1<scale> was launched on queue1 with the global size [13, 4] and the local size [1, 2] at cases (test.c:3)",
                ]
            );
        }
    }
}

#[test]
fn sync_names_the_very_launch_and_no_later_one() {
    let machine = faulting();
    let program = scene(
        "launch(queue, poke, 1, NO_EVENTS);\nlaunch(queue, scale, 13, NO_EVENTS);\nlaunch(queue, poke, 1, NO_EVENTS), clFinish(queue)",
    );
    // Once there are user events, it waits in another way.
    let check = machine.checked(&["--sync", "--json=out.json"], &program);
    for (run, status) in
        [(check.clone(), "CL_INVALID_COMMAND_QUEUE"), (check.env("GATES", "1"), "-9999")]
    {
        let outcome = run.ok();
        assert_eq!(
            launches(outcome.logs(&["the wait for this launch", status])).len(),
            1,
            "{outcome}"
        );
        let findings = machine.findings("out.json");
        let first = findings.iter().find(|it| it["rule"] == "kernel-fault").unwrap();
        assert_eq!(
            (&first["kernel"]["name"], &first["place"]["line"]),
            (&"scale".into(), &2.into())
        );
    }
}

#[test]
fn sync_hides_no_race_and_does_not_wait_for_what_waits_for_the_host() {
    let held = scene(
        "launch(queue, poke, 1, 1, &gate, &event), launch(second, poke, 1, 1, &event, NULL);
        clSetUserEventStatus(gate, CL_COMPLETE), clFinish(queue), clFinish(second);
        fill(queue, a, 0, BYTES, 0, NULL, &event), launch(second, poke, 1, 1, &event, NULL), clFinish(second);
        launch(queue, poke, 1, NO_EVENTS), launch(second, poke, 1, NO_EVENTS), clFinish(queue), clFinish(second)",
    );
    for driver in ["pocl", "rusticl"] {
        let outcome =
            Machine::with(driver).checked(&["--sync", "--disable=unflushed-queue"], &held).ok();
        outcome
            .logs(&["note: --sync does not wait"])
            .logs(&["possible-race"])
            .logs(&["0 errors and 1 warning"]);
    }
}

#[test]
fn sync_does_not_wait_for_what_a_callback_holds_up() {
    // Behind the gate, each callback runs on the driver's thread. After the gate had opened, rusticl
    // could call a destructor within the flush, where a launch deadlocks with or without a tool.
    let definitions = "static atomic_int has_begun, may_end;
        static void go_on(void) { launch(queue, poke, 1, NO_EVENTS), clFlush(queue), has_begun = 1; }
        static void hold(void) { for (has_begun = 1; !may_end;) usleep(100); }
        static void until_begun(void) { for (clFlush(queue), clSetUserEventStatus(gate, CL_COMPLETE); !has_begun;) usleep(100); }";
    let after_fill = |callback| {
        format!(
            "fill(queue, b, 0, 4, 1, &gate, &event);
            clSetEventCallback(event, CL_COMPLETE, (void *){callback}, NULL), until_begun()"
        )
    };
    let in_destructor = "a = filled(0, 4), fill(queue, a, 0, 4, 1, &gate, NULL);
        clSetMemObjectDestructorCallback(a, (void *)go_on, NULL), clReleaseMemObject(a), until_begun()";
    let under_lock =
        format!("{}, launch(queue, poke, 1, NO_EVENTS), may_end = 1", after_fill("hold"));
    for body in [&after_fill("go_on"), in_destructor, &under_lock] {
        let program = scene_with(definitions, &format!("{body}, clFinish(queue)"));
        for driver in ["pocl", "rusticl"] {
            Machine::with(driver).checked(&["--sync"], &program).ok().logs(&[CLEAN.trim_end()]);
        }
    }
}

#[test]
fn sync_still_waits_in_a_program_that_has_callbacks() {
    let program = scene_with(
        "static void nothing(void) {}",
        r#"clSetMemObjectDestructorCallback(b, (void *)nothing, NULL), clReleaseMemObject(b);
        fill(queue, a, 0, 4, 0, NULL, &event), clSetEventCallback(event, CL_COMPLETE, (void *)nothing, NULL);
        cl_int status;
        launch(queue, poke, 1, 0, NULL, &event);
        clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL), SAY("%d", status)"#,
    );
    for driver in ["pocl", "rusticl"] {
        let outcome = Machine::with(driver).checked(&["--sync"], &program).prints(&["0"]);
        assert!(!outcome.stderr.contains("--sync does not wait"), "{outcome}");
    }
}

#[test]
fn a_kernel_that_crashes_the_process_is_named_with_its_binary() {
    let from_binary = "static cl_kernel from_binary(void) {
        size_t size = 0;
        clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
        const unsigned char *binary = malloc(size);
        clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL);
        cl_program cached = clCreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, NULL);
        return clBuildProgram(cached, 0, NULL, NULL, NULL, NULL), clCreateKernel(cached, \"poke\", NULL); }";
    let program = scene_with(
        from_binary,
        "cl_kernel wild = from_binary(); set(wild, 0, (cl_mem)0), set(wild, 1, 0), set(wild, 2, 1);
        launch(queue, scale, 1, NO_EVENTS), clFinish(queue);
        launch(queue, wild, 1, NO_EVENTS), clFinish(queue), pause()",
    );
    let machine = Machine::with("pocl");
    for tool in [
        &["check", ZONES_ONLY][..],
        &["check", "--sync", ZONES_ONLY],
        &["trace", "--errors"],
        &["trace", "--summary"],
    ] {
        let outcome = run(&machine, tool, &program);
        assert_eq!(
            outcome.logs(&["ended with 1 launch not seen to end"]).status.signal(),
            Some(11)
        );
        assert_eq!(
            launches(&outcome),
            [
                "kernel3<poke>, whose program came from a binary, was launched on queue1 with the global size [1] at cases (test.c:9)"
            ]
        );
        if tool[0] == "check" {
            outcome.logs(&["note: a program comes from a binary"]);
        }
    }
}

#[test]
fn an_interrupt_lists_only_what_no_wait_has_covered() {
    let program = scene(
        "cl_command_queue loose = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
        launch(queue, poke, 1, NO_EVENTS), clEnqueueMarkerWithWaitList(queue, 0, NULL, &event);
        launch(queue, poke, 2, 1, &gate, NULL), clWaitForEvents(1, &event);
        launch(loose, poke, 3, 1, &gate, NULL), launch(loose, poke, 4, 0, NULL, &event), clWaitForEvents(1, &event);
        launch(second, poke, 5, 0, NULL, &event), clFlush(second);
        for (cl_int status = 1; status > 0;) clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
        clEnqueueNDRangeKernel(second, poke, 1, NULL, SIZES(6), SIZES(4), NO_EVENTS);
        signal(SIGINT, SIG_DFL), raise(SIGINT)",
    );
    let machine = Machine::with("pocl");
    for tool in [&["check"][..], &["trace", "--leaks"], &["trace", "--summary"]] {
        let outcome = run(&machine, tool, &program);
        let sizes =
            launches(&outcome).into_iter().map(|line| line.split(['[', ']']).nth(1).unwrap());
        assert_eq!(Vec::from_iter(sizes), ["2", "3"], "{tool:?}: {outcome}");
    }
}

#[test]
fn of_very_many_launches_the_latest_are_listed_and_all_are_counted() {
    let program = scene(
        "for (int i = 20; i < 1020; i++) launch(queue, poke, i, NO_EVENTS);\nif (getenv(\"DIE\")) _exit(0)",
    );
    let machine = Machine::with_fake();
    let outcome = machine.checked(&[], &program).env("DIE", "1").ok();
    outcome.logs(&["1000 launches not seen to end, of which 16 are listed"]);
    assert!(launches(&outcome)[15].contains("[1019]"), "{outcome}");
    assert!(
        machine
            .checked(&[ZONES_ONLY], &program)
            .ok()
            .stderr
            .ends_with(&format!("lack them\n{CLEAN}"))
    );
}
