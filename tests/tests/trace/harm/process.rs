//! Crashes, children, signals, broken outputs and long runs.

use std::collections::BTreeSet;
use std::io;
use std::os::unix::process::ExitStatusExt;

use clmux_tests::machine::output_of;

use crate::support::{EVERY_MODE, Tracing, calls_in, row, scene, scene_with, spans, with_fake};

#[test]
fn all_that_came_before_a_crash_can_be_read() {
    let program = scene("for (int i = 0; i < 100; i++) launch(); raise(atoi(argv[1]))");
    for signal in [6, 9, 11] {
        let sandbox = with_fake();
        let run = sandbox.traced("calls,timeline", &program).env("CLMUX_TRACE_FILE", "out");
        assert_eq!(run.arg(signal.to_string()).finish().status.signal(), Some(signal));
        let text = sandbox.text("out");
        assert_eq!(
            calls_in(&text).iter().filter(|call| call.starts_with("clEnqueue")).count(),
            100
        );
        assert_eq!(spans(&sandbox.timeline(), "kernel").len(), 100);
    }
}

#[test]
fn programs_that_run_at_once_share_the_outputs() {
    let sandbox = with_fake();
    let program = scene(r#"REQUIRE(chdir("/") == 0); for (int i = 0; i < 500; i++) launch()"#);
    let script = r#"mkdir elsewhere; cd elsewhere; "$0" & "$0" & "$0"; wait; "$0""#;
    let options = ["--calls", "-o", "out", "--timeline", "timeline.json", "--", "sh", "-c", script];
    sandbox.clmux_trace(&options).arg(program.path()).ok();
    let (text, events) = (sandbox.text("out"), sandbox.timeline());
    assert_eq!(calls_in(&text).iter().filter(|call| call.starts_with("clEnqueue")).count(), 2000);
    let kernels = spans(&events, "kernel");
    let processes: BTreeSet<_> = kernels.iter().map(|span| span["pid"].as_u64()).collect();
    assert_eq!((kernels.len(), processes.len()), (2000, 4));
}

#[test]
fn children_forked_beside_a_busy_thread_do_not_hang_and_report_only_their_own() {
    let sandbox = with_fake();
    let program = scene_with(
        "static volatile int stop;
        static void *work(void *nothing) { while (!stop) launch(); return NULL; }",
        "pthread_t thread;
        pthread_create(&thread, NULL, work, NULL);
        for (int i = 0, status; i < 40; i++) {
            if (fork() == 0) {
                alarm(60);
                if (i % 2) clCreateBuffer(context, 0, 77, NULL, NULL);
                exit(0);
            }
            REQUIRE(wait(&status) > 0 && status == 0);
        }
        stop = 1, pthread_join(thread, NULL), tear_down()",
    );
    let text = sandbox.traced("leaks,timeline", &program).ok().stderr;
    let counts = ["leaks: ", "leaks: 1 object ", "of 77 bytes", "leaks: 0 objects"]
        .map(|words| text.matches(words).count());
    assert_eq!(counts, [21, 20, 20, 1], "{text}");
    let events = sandbox.timeline();
    assert_eq!(events.iter().filter(|event| event["name"] == "process_name").count(), 21);
}

#[test]
fn a_signal_handler_that_exits_in_the_middle_of_a_record_does_not_hang() {
    let sandbox = with_fake();
    let program = scene_with(
        "static void leave(int signal) { clFinish(queue), exit(0); }",
        // Only the main thread runs, and it waits for ever to write to a pipe that nobody reads.
        "signal(SIGALRM, leave), alarm(1); for (;;) launch()",
    );
    let (_unread, pipe) = io::pipe().unwrap();
    let run = sandbox.traced("calls", &program).under(["timeout", "60"]);
    assert!(run.command().stderr(pipe).status().unwrap().success());
}

#[test]
fn a_reader_that_goes_away_does_not_kill_the_program() {
    let sandbox = with_fake();
    let pipe = io::pipe().unwrap().1;
    let output = sandbox
        .traced("calls", &scene(r#"launch(), SAY("alive")"#))
        .command()
        .stderr(pipe)
        .output()
        .unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(0), &b"alive\n"[..]));
}

#[test]
fn an_output_that_fills_up_is_reported_once_and_the_timeline_stays_whole() {
    let sandbox = with_fake();
    let program = scene(r#"for (int i = 0; i < 1000; i++) launch(); SAY("alive")"#);
    let run = sandbox.traced("calls,timeline", &program).env("CLMUX_TRACE_FILE", "out");
    let outcome = run.under(["prlimit", "--fsize=20000"]).prints(&["alive"]);
    assert_eq!(outcome.stderr.lines().count(), 2, "{outcome}");
    outcome.logs(&["cannot write \"out\"", "ends here"]).logs(&["timeline.json", "ends here"]);
    assert!(!spans(&sandbox.timeline(), "kernel").is_empty());
}

/// Makes `rounds` times four calls, and gives the report and how many KiB the process grew.
fn growth(modes: &str, rounds: u64) -> (String, u64) {
    let sandbox = with_fake();
    let program = scene_with(
        "#include <sys/resource.h>
        static long peak_after(long rounds) {
            for (cl_event event; rounds--;) {
                launch_on(queue, NULL, &event), clReleaseEvent(event);
                clReleaseMemObject(clCreateBuffer(context, 0, 4, NULL, NULL));
                if (rounds % 10000 == 1) REQUIRE(truncate(getenv(\"CLMUX_TRACE_FILE\"), 0) == 0);
            }
            struct rusage usage;
            return getrusage(RUSAGE_SELF, &usage), usage.ru_maxrss;
        }",
        r#"long early = peak_after(1000); SAY("%ld", peak_after(atol(argv[1]) - 1000) - early)"#,
    );
    let run = sandbox.traced(modes, &program).arg(rounds.to_string());
    // The program keeps emptying the file, through which two gigabytes of lines go.
    let run = run.env("CLMUX_TRACE_FILE", "out");
    // That takes a minute of a core, which on a busy machine is beyond the usual time limit.
    let stdout = output_of(&mut run.under(["timeout", "900"]).command());
    (sandbox.text("out"), stdout.trim().parse().unwrap())
}

#[test]
fn memory_stays_flat_over_ten_million_calls() {
    let (report, kib) = growth("calls,summary,leaks", 2_500_000);
    assert_eq!(row(&report, "add"), [2_500_000, 0]);
    assert!(report.contains("mem2500001") && kib < 1024, "{kib} KiB more, after {report}");
}

/// Fewer calls, to spare the disk: at 8 bytes each they would still break the limit.
#[test]
fn memory_stays_flat_under_the_timeline() {
    let (report, kib) = growth(EVERY_MODE, 75_000);
    assert_eq!(row(&report, "add"), [75_000, 0]);
    assert!(kib < 1024, "{kib} KiB more");
}

#[test]
fn a_program_that_closes_every_descriptor_keeps_its_files_and_is_still_traced() {
    let program = scene(
        r#"closefrom(3);
        for (int i = 0; i < atoi(argv[1]); i++) {
            char name[32];
            sprintf(name, "data/%d", i);
            REQUIRE(write(open(name, O_RDWR | O_CREAT, 0644), "precious", 8) == 8);
        }
        launch()"#,
    );
    for (limit, files, output) in
        [("--nofile=256", 245, "out"), ("--nofile=1024", 800, "out"), ("--nofile=1024", 800, "")]
    {
        let sandbox = with_fake();
        sandbox.room_for("data/0");
        let run = sandbox.traced("calls,timeline", &program).env("CLMUX_TRACE_FILE", output);
        let stderr = run.arg(files.to_string()).under(["prlimit", limit]).ok().stderr;
        assert!((0..files).all(|index| sandbox.text(&format!("data/{index}")) == "precious"));
        assert!(
            if output.is_empty() { stderr } else { sandbox.text(output) }
                .contains("clEnqueueNDRangeKernel(")
        );
        assert_eq!(spans(&sandbox.timeline(), "kernel").len(), 1);
    }
}

#[test]
fn a_file_that_takes_the_place_of_stderr_gets_none_of_the_trace() {
    let sandbox = with_fake();
    let program =
        scene(r#"closefrom(2), REQUIRE(open("mine", O_RDWR | O_CREAT, 0644) == 2), launch()"#);
    sandbox.traced("calls,summary", &program).ok().logs(&["clCreateBuffer("]);
    assert_eq!(sandbox.text("mine"), "");
}

#[test]
fn a_thread_can_be_cancelled_between_calls_and_inside_the_driver() {
    let program = scene_with(
        r#"static cl_int wait_for_ever(void *queue) { for (;;) pause(); return 0; }
        static void say(void *word) { SAY("%s", (char *)word); }
        static void *between(void *nothing) { for (;;) launch(), clFinish(NULL), pthread_testcancel(); return NULL; }
        static void *inside(void *nothing) {
            pthread_cleanup_push(say, "cleaned up");
            clFlush(queue);
            pthread_cleanup_pop(0);
            return NULL;
        }
        static void *soon_inside(void *nothing) { return launch(), inside(NULL); }
        static void cancel(void *(*work)(void *)) {
            pthread_t thread;
            void *result;
            pthread_create(&thread, NULL, work, NULL), usleep(5000), pthread_cancel(thread), pthread_join(thread, &result);
            REQUIRE(result == PTHREAD_CANCELED);
        }"#,
        r#"for (int i = 0; i < 10; i++) cancel(between);
        *(void **)dlsym(dlopen("drivers/libfake.so", RTLD_NOW), "on_flush") = wait_for_ever;
        cancel(inside), cancel(soon_inside), launch()"#,
    );
    for modes in ["errors", EVERY_MODE] {
        let sandbox = with_fake();
        sandbox.traced(modes, &program).env("CLMUX_TRACE_FILE", "out").prints(&["cleaned up"; 2]);
    }
}

#[test]
fn thread_sanitizer_finds_no_race_in_the_tracer_and_still_finds_the_programs() {
    let program = scene_with(
        "static int shared;
        static void *work(void *races) {
            for (int i = 0; i < 200; i++) {
                cl_kernel own = clCreateKernel(program, \"add\", NULL);
                launch(), clFinish(NULL), clRetainKernel(own), clReleaseKernel(own), clReleaseKernel(own);
                if (races) shared++;
            }
            return NULL;
        }",
        "pthread_t threads[4];
        for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, work, argv[1]);
        for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL)",
    );
    let sandbox = with_fake();
    let run = sandbox
        .traced(EVERY_MODE, &program.flag("-fsanitize=thread"))
        .env("CLMUX_TRACE_FILE", "out");
    // The sanitizer cannot bear the widest randomisation of addresses.
    let run = run.under(["setarch", "--addr-no-randomize"]);
    assert_eq!(run.clone().ok().stderr, "");
    run.arg("race").finish().logs(&["data race", "in work"]);
}
