//! Programs that crash, hang, are signalled or call `_exit`, under `clmux trace`.

use std::io::{BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Stdio};

use clmux_tests::Sandbox;
use clmux_tests::machine::output_of;

use crate::support::{Tracing, calls_of, row, scene, scene_with, with_fake, with_real};

const REPORTS: [&str; 5] = ["--summary", "--leaks", "-o", "out", "--"];

/// Runs `program` until it prints a line, and then signals the command or its whole job. It gives
/// the status and what else was printed.
fn signalled(
    sandbox: &Sandbox,
    program: &clmux_tests::Build,
    signal: &str,
    job: bool,
) -> (ExitStatus, Vec<String>) {
    let mut command = sandbox.clmux_trace(&REPORTS).arg(program.path()).command();
    let mut child = command.process_group(0).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().as_deref(), Some("ready"));
    let target = format!("{}{}", if job { "-" } else { "" }, child.id());
    output_of(Command::new("bash").args(["-c", r#"kill -s "$0" -- "$1""#, signal, &target]));
    let rest = lines.collect();
    (child.wait().unwrap(), rest)
}

#[test]
fn a_crash_in_the_driver_shows_the_call_with_its_arguments_and_its_place() {
    let sandbox = with_real("pocl");
    let program =
        scene("launch(), first_number();\nclSetKernelArg(kernel, 1, sizeof(int), (void *)8)");
    for mode in ["--errors", "--calls"] {
        let outcome =
            sandbox.clmux_trace(&[mode, "--error-exitcode=9"]).arg(program.path()).finish();
        assert_eq!(outcome.status.signal(), Some(11), "{outcome}");
        assert_eq!(
            outcome.stderr.split_once("] ended with ").unwrap().1,
            "1 call in flight\n  \
             t1 clSetKernelArg(kernel=kernel1<add>, arg_index=1, arg_size=4, arg_value=0x8)\n    \
             at main (test.c:3)\n"
        );
    }
}

#[test]
fn a_hang_that_is_interrupted_shows_each_threads_call_and_the_reports() {
    let program = scene_with(
        r#"static cl_event never;
        static void *wait_too(void *nothing) { clWaitForEvents(1, &never); return NULL; }
        static void *announce(void *nothing) { sleep(2), SAY("ready"); return NULL; }"#,
        "signal(SIGINT, SIG_DFL), launch(), first_number(), never = clCreateUserEvent(context, NULL), launch_on(queue, &never, NULL);
        pthread_create(&(pthread_t){0}, NULL, wait_too, NULL), pthread_create(&(pthread_t){0}, NULL, announce, NULL);
        clFinish(queue)",
    );
    let sandbox = with_real("pocl");
    for (signal, number, job) in [("INT", 2, true), ("TERM", 15, false)] {
        assert_eq!(signalled(&sandbox, &program, signal, job).0.signal(), Some(number));
        let text = sandbox.text("out");
        for words in [
            "ended with 2 calls in flight\n  t1 clFinish(command_queue=queue1)\n    at main (test.c:6)\n",
            "  t2 clWaitForEvents(num_events=1, event_list=0x",
            "no device time for 1 command",
            "leaks: 6 objects",
        ] {
            assert!(text.contains(words), "no {words:?} in {text}");
        }
        assert_eq!(row(&text, "add"), [1, 0]);
    }
}

#[test]
fn the_programs_handler_gets_each_signal_once_and_the_status_is_its_own() {
    let program = scene_with(
        "static volatile int count; static void note(int signal) { count++; }",
        r#"struct sigaction old;
        for (int signal = 1; signal < 32; signal++) sigaction(signal, NULL, &old), REQUIRE(old.sa_handler == SIG_DFL || old.sa_handler == SIG_IGN);
        signal(SIGUSR1, note), SAY("ready");
        while (!count) usleep(1000);
        usleep(500000), SAY("%d", count);
        return 7"#,
    );
    let sandbox = with_fake();
    for job in [true, false] {
        let (status, lines) = signalled(&sandbox, &program, "USR1", job);
        assert_eq!((status.code(), lines), (Some(7), vec!["1".into()]));
        assert_eq!(sandbox.text("out").matches("] summary: ").count(), 1);
    }
}

#[test]
fn each_process_that_ends_without_exit_handlers_is_reported_once_and_nothing_is_left_behind() {
    let sandbox = with_fake();
    let program = scene(
        r#"for (int way = 0; way < 4; way++, wait(NULL)) {
            if (fork() != 0) continue;
            for (int i = 0; i <= way; i++) clCreateBuffer(context, 0, 1000, NULL, NULL);
            if (way == 0) _exit(0);
            if (way == 1) raise(SIGKILL);
            if (way == 2) execlp("true", "true", NULL);
            exit(0);
        }
        tear_down(), _exit(5)"#,
    );
    let folder = sandbox.room_for("temporary/x").with_file_name("");
    let outcome = sandbox.clmux_trace(&REPORTS).arg(program.path()).env("TMPDIR", &folder).finish();
    assert_eq!(outcome.status.code(), Some(5), "{outcome}");
    let text = sandbox.text("out");
    let counts =
        [0, 1, 2, 3, 4].map(|count| text.matches(&format!("leaks: {count} object")).count());
    assert_eq!((counts, text.matches("] summary: ").count()), ([1; 5], 5), "{text}");
    assert_eq!(std::fs::read_dir(folder).unwrap().count(), 0);
}

#[test]
#[ignore = "needs pyopencl; run by `cargo xtask test --all`"]
fn pythons_pool_workers_are_reported() {
    let script = "
import multiprocessing, pyopencl
def work(size):
    global kept
    kept = pyopencl.Buffer(pyopencl.create_some_context(interactive=False), 0, size)
with multiprocessing.get_context('fork').Pool(1) as pool:
    pool.map(work, [12345])";
    let sandbox = with_real("pocl");
    sandbox
        .clmux_trace(&["--json=summary.json"])
        .args(REPORTS)
        .args(["/usr/bin/python3", "-c", script])
        .ok();
    let text = sandbox.text("out");
    assert_eq!(calls_of(&sandbox.summaries(), "clCreateBuffer"), [1, 0]);
    assert!(text.contains("cl_mem of 12345 bytes"), "{text}");
}
