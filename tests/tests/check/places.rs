//! A finding leads to the user's own line.

use clmux_tests::machine::target_dir;
use clmux_tests::python::assert_lines_are_pythons;
use serde_json::Value;

use crate::support::{Machine, scene_with};

/// The functions and lines of a finding's stack.
fn stack(finding: &Value) -> Vec<String> {
    let frame = |it: &Value| format!("{}:{}", it["function"].as_str().unwrap(), it["line"]);
    finding["stack"].as_array().unwrap().iter().map(frame).collect()
}

#[test]
fn frames_of_system_headers_and_packages_do_not_lead() {
    let wrappers = r#"
#line 1 "/usr/include/wrap.h"
        static void wrap(void) { clFinish(NULL); }
#line 1 "/home/a/.cargo/registry/src/index/bind-1.0.0/src/lib.rs"
        static void bind(void) { wrap(); }
#line 1 "test.c"
"#;
    let machine = Machine::with_fake();
    for flag in ["-O0", "-O2"] {
        let program = scene_with(wrappers, "bind();\nbind(), SAY(\"done\")").flag(flag);
        let outcome = machine.checked(&["--json=out.json"], &program).ok();
        let text = "\n  at cases (test.c:1)\n    called from main (cases.h:";
        assert!(outcome.stderr.contains(text), "{outcome}");
        let findings = machine.findings("out.json");
        assert_eq!(Vec::from_iter(findings.iter().map(|it| &it["place"]["line"])), [1, 2]);
        assert_eq!(stack(&findings[1])[..3], ["wrap:1", "bind:1", "cases:2"]);
        assert_eq!([0, 1, 2].map(|at| &findings[0]["stack"][at]["user"]), [false, false, true]);
    }
}

/// The stack is not unwound anew, so a helper must not get the callers that it had last time.
#[test]
fn a_known_stack_is_told_from_one_that_differs_only_further_out() {
    let helpers =
        "static void helper(int room) { volatile char bytes[room]; bytes[0] = 0, clFinish(NULL); }
        static void deep(int depth) { depth ? deep(depth - 1) : helper(8); }
        static void *elsewhere(void *nothing) { return helper(8), NULL; }";
    let body = "for (int round = 0; round < 3; round++) {
        helper(8);
        helper(8);
        helper(100 * round + 1);
        deep(round % 2);
        pthread_t thread; pthread_create(&thread, NULL, elsewhere, NULL), pthread_join(thread, NULL); }";
    let program = scene_with(helpers, body);
    let outcome = Machine::with_fake().tool("trace", &["--errors"]).arg(program.path()).ok();
    let lines = |record: &str| {
        let frames = record.lines().filter_map(|line| line.split_once("(test.c:"));
        Vec::from_iter(frames.map(|(_, line)| line.trim_end_matches(')'))).join(" ")
    };
    let stacks = Vec::from_iter(outcome.stderr.split("clFinish(").skip(1).map(lines));
    let round = |deep| ["1 4", "1 5", "1 6", deep, "1 3"];
    assert_eq!(stacks, [round("1 2 7"), round("1 2 2 7"), round("1 2 7")].concat());
}

#[test]
fn kernels_of_one_name_and_one_line_are_told_apart_by_their_source() {
    let helper = "static void run(const char *source) {
        cl_program built = program_from(source);
        clBuildProgram(built, 0, NULL, NULL, NULL, NULL), launch(queue, clCreateKernel(built, \"each\", NULL), 1, NO_EVENTS); }";
    let machine = Machine::with_fake();
    let program = scene_with(helper, r#"run("one"), run("other"), run("one")"#);
    machine.checked(&["--json=out.json"], &program).ok();
    let [one, other] = &machine.findings("out.json")[..] else {
        panic!("{}", machine.text("out.json"))
    };
    assert_eq!([&one["count"], &other["count"]], [2, 1]);
    assert_eq!([&one["kernel"]["name"], &other["kernel"]["name"]], ["each", "each"]);
    assert_ne!(one["kernel"]["source"], other["kernel"]["source"]);
}

#[test]
fn in_python_it_is_the_scripts_line() {
    assert_lines_are_pythons("python3");
}

#[test]
#[ignore = "needs pyopencl; run by `cargo xtask test --all`"]
fn pyopencls_second_run_is_checked_as_its_first() {
    let script = "import numpy, pyopencl as cl, pyopencl.array, pyopencl.elementwise as each
queue = cl.CommandQueue(cl.create_some_context(interactive=False))
def apply(code):
    each.ElementwiseKernel(queue.context, 'int *a', code)(cl.array.to_device(queue, numpy.zeros(100, 'i')))
apply('a[i + 1] = 1')
apply('a[i + 2] = 1')
a, b = (cl.Buffer(queue.context, 0, 4) for _ in 'ab')
cl.Program(queue.context, 'kernel void k(global const int *a, global int *b) { *b = *a; }').build().k(queue, (1,), None, a, b)
queue.finish()";
    let pythons = ["/usr/bin/python3".into(), target_dir().join("clients/pyopencl/bin/python")];
    let machine = Machine::with("pocl");
    machine.sandbox.write("script.py", script);
    for python in pythons {
        machine
            .plain(&python)
            .env("OCL_ICD_VENDORS", machine.sandbox.path("vendors"))
            .arg("script.py")
            .ok();
        machine.check(&["--json=out.json"]).arg(&python).arg("script.py").ok();
        let told = |it: &Value| format!("{} {}", it["rule"].as_str().unwrap(), it["place"]["line"]);
        let mut told = Vec::from_iter(machine.findings("out.json").iter().map(told));
        told.retain(|it| !it.starts_with("query-unknown"));
        told.sort();
        assert_eq!(
            told,
            ["kernel-out-of-bounds 4", "kernel-out-of-bounds 4", "uninitialized-read 8"]
        );
    }
}
