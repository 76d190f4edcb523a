//! In a project's CI: test runners, the verdict, suppressions and the debugger.

use clmux_tests::machine::target_dir;
use clmux_tests::{Run, Sandbox, program};

use crate::support::{Machine, scene, scene_with};

const WRONG: &str = "clFinish(NULL), clFinish(NULL)";

/// `script` has the program as its `$0`.
fn in_shell(machine: &Machine, options: &[&str], script: &str, body: &str) -> Run {
    machine.check(options).args(["sh", "-c", script]).arg(scene(body).path())
}

#[test]
fn what_a_runner_swallows_is_told_once_with_a_verdict_on_all_processes() {
    let machine = Machine::with_fake();
    let script = "$0 2> one; $0 2> two; DIE=1 $0 2> three; true";
    let body = format!("{WRONG}; if (getenv(\"DIE\")) abort()");
    let outcome = in_shell(&machine, &["--error-exitcode=9"], script, &body).finish();
    assert_eq!(outcome.status.code(), Some(9));
    let (_, told) = outcome.stderr.split_once("a stderr that was captured:\n").unwrap();
    assert_eq!(
        told,
        machine.text("one")
            + "clmux check: 6 times: invalid-handle in clFinish at cases (test.c:1)\n\
               clmux check: 1 error and 0 warnings in 3 processes\n"
    );
}

#[test]
fn what_was_shown_is_not_told_again() {
    let machine = Machine::with_fake();
    for (options, times) in [(&[][..], 1), (&["-o", "out"], 0)] {
        let outcome = in_shell(&machine, options, "$0", WRONG).ok();
        assert_eq!(outcome.stderr.matches("error[").count(), times, "{outcome}");
        assert_eq!(outcome.stderr.matches("1 error and 0 warnings").count(), 1, "{outcome}");
    }
}

#[test]
fn a_reader_that_has_left_changes_no_exit_status() {
    let machine = Machine::with_fake();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = in_shell(&machine, &["--error-exitcode=9"], "$0 2> one", WRONG).command();
    assert_eq!(command.stderr(writer).status().unwrap().code(), Some(9));
}

#[test]
#[ignore = "needs pyopencl and pytest; run by `cargo xtask test --all`"]
fn under_pytest() {
    let machine = Machine::with("pocl");
    let test = "import pyopencl as cl
def test_fill():
    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    program = cl.Program(queue.context, 'kernel void fill(global int *a) { a[1] = 1; }').build()
    program.fill(queue, (1,), None, cl.Buffer(queue.context, 0, 4)).wait()";
    machine.sandbox.write("test_it.py", test);
    let python = target_dir().join("clients/pyopencl-tests/bin/python");
    let outcome = machine
        .check(&["--error-exitcode=9"])
        .arg(python)
        .args(["-m", "pytest", "test_it.py"])
        .finish();
    outcome
        .logs(&["error[kernel-out-of-bounds]"])
        .logs(&["  launched at test_fill (test_it.py:5)"]);
    assert!(outcome.status.code() == Some(9) && outcome.stdout.contains("1 passed"), "{outcome}");
}

#[test]
fn a_run_that_finds_no_driver_has_checked_nothing() {
    let sandbox = Sandbox::new();
    let skips = program("int main(void) { return platform_count(); }");
    let clmux = sandbox.command(sandbox.path("prefix/bin/clmux"));
    let outcome = clmux.args(["check", "--error-exitcode=9"]).arg(skips.path()).finish();
    assert_eq!(outcome.logs(&["nothing was checked: no process got"]).status.code(), Some(9));
}

#[test]
fn noise_is_one_closing_line_unless_it_explains_a_failure() {
    let machine = Machine::with_fake();
    let program = scene(
        "clGetDeviceInfo(device, 0x4999, 4, numbers, NULL), clGetDeviceInfo(device, 0x4998, 4, numbers, NULL);
        clEnqueueNDRangeKernel(queue, scale, 1, NULL, SIZES(512), SIZES(512), NO_EVENTS)",
    );
    let quiet = machine.checked(&["--json=out.json"], &program).ok();
    quiet.logs(&["kernel-limit in 1 call and query-unknown in 2 calls"]).logs(&["0 warnings"]);
    assert!(!quiet.stderr.contains("]: "), "{quiet}");
    assert_eq!(machine.findings("out.json").len(), 2);
    machine.checked(&["--verbose"], &program).ok().logs(&["warning[query-unknown]"]);
    machine.checked(&[], &program).env("LAUNCH_STATUS", "-5").ok().logs(&["512 work-items"]);
}

#[test]
fn a_suppression_silences_what_it_names_and_counts_that() {
    let wrappers = r#"
#line 1 "/usr/include/fast/wrap.h"
        static void wrap(void) { clFlush(NULL); }
#line 1 "old.c"
        static void old(void) { clFinish(NULL); }
#line 1 "test.c"
        static void helper(void) { clRetainEvent(NULL); } static void legacy(void) { helper(); }"#;
    let body = "wrap(), wrap(), old(), legacy(), set(scale, 3, 1);\nif (getenv(\"MORE\")) helper(), set(poke, 3, 1)";
    let machine = Machine::with_fake();
    let lines = "\u{feff}# Ours\r\n\r\n * Library = fast \r\ninvalid-handle file=old.c\r\n\
                 INVALID-HANDLE function=legacy # why\r\nargument-index kernel=\"sc*\"\r\npitch";
    machine.sandbox.write("our.supp", lines);
    let options = ["--suppressions=our.supp", "--error-exitcode=9", "--json=out.json"];
    let run = machine
        .check(&options)
        .args(["sh", "-c", "cd / && $0 && $0"])
        .arg(scene_with(wrappers, body).path());

    let outcome = run.clone().ok();
    let closing = outcome.stderr.lines().filter_map(|line| line.strip_prefix("clmux check: "));
    let counts = [(4, 3), (2, 4), (2, 5), (2, 6)];
    let counts =
        counts.map(|(count, line)| format!("{count} findings were suppressed by our.supp:{line}"));
    assert_eq!(Vec::from_iter(closing)[..4], counts);
    assert!(machine.findings("out.json").is_empty());

    let outcome = run.env("MORE", "1").finish();
    assert_eq!(outcome.logs(&["2 errors and 0 warnings in 2 processes"]).status.code(), Some(9));
}

#[test]
fn a_malformed_file_of_suppressions_stops_the_command_first() {
    let machine = Machine::with_fake();
    machine.sandbox.write("bad.supp", "pitch\n\ndata-race kernal=blur\n");
    for (file, words) in
        [("bad.supp", ["bad.supp:3: ", "\"kernal\""]), ("none", ["none", "cannot read"])]
    {
        let outcome = machine.check(&["--suppressions", file, "echo", "ran"]).finish();
        assert_eq!((outcome.logs(&words).status.code(), &*outcome.stdout), (Some(1), ""));
    }
}

#[test]
fn break_harms_no_program_that_is_not_in_a_debugger() {
    let (machine, program) = (Machine::with_fake(), scene(WRONG));
    for tracer in [&[][..], &["strace", "-o", "/dev/null"]] {
        let outcome = machine.check(&["--break"]).args(tracer).arg(program.path()).ok();
        outcome.logs(&["note: --break has no debugger"]);
    }
}

#[test]
#[ignore = "needs gdb; run by `cargo xtask test --all`"]
fn break_stops_in_gdb_at_a_new_finding_and_the_program_can_go_on() {
    let machine = Machine::with_fake();
    let gdb = ["gdb", "-batch", "-ex=run", "-ex=backtrace", "-ex=continue"];
    let outcome = machine.check(&["--break"]).args(gdb).arg(scene(WRONG).path()).ok();
    for words in ["SIGTRAP", "in cases ()", "exited normally"] {
        assert!(outcome.stdout.contains(words), "{outcome}");
    }
}
