//! The command's options, and what it writes.

use std::os::unix::process::ExitStatusExt;

use clmux_tests::machine::root;
use serde_json::Value;

use crate::support::{CLEAN, Machine, ZONES_ONLY, scene};

const WRONG_SIZE: &str = "set(scale, 2, 1L)";
const UNWRITTEN: &str = "read_all(queue, clCreateBuffer(context, 0, BYTES, NULL, NULL), NO_EVENTS)";

#[test]
fn a_finding_is_written_once_for_each_place_and_then_counted() {
    let program = scene(&format!("for (int i = 0; i < 3; i++) {WRONG_SIZE};\n{WRONG_SIZE}"));
    let machine = Machine::with("pocl");
    let outcome = machine.checked(&["-o", "out", "--json=out.json"], &program).ok();
    assert_eq!(outcome.stderr, "clmux check: 2 errors and 0 warnings in 1 process\n");
    let findings = machine.findings("out.json");
    let main = &findings[0]["stack"][1]["line"];
    let finding = |line| {
        format!(
            "error[argument-size]: clSetKernelArg: argument 2 of scale, `int count`, takes 4 bytes, but 8 were given\n  \
             at cases (test.c:{line})\n    called from main (cases.h:{main})\n  \
             kernel1<scale> was created at make_objects (cases.h:{})\n    \
             called from cases (test.c:1)\n    called from main (cases.h:{main})\n",
            findings[0]["notes"][0]["place"]["line"]
        )
    };
    let closing = format!(
        "clmux check: 2 errors and 0 warnings in process {}\n  \
         3 times: argument-size in clSetKernelArg at cases (test.c:1)\n",
        findings[0]["process"]
    );
    assert_eq!(machine.text("out"), finding(1) + &finding(2) + &closing);
    assert_eq!(Vec::from_iter(findings.iter().map(|it| &it["count"])), [3, 1]);
}

#[test]
fn the_json_has_each_member_of_the_stored_sample() {
    fn has_all(new: &Value, old: &Value) -> bool {
        match old {
            Value::Object(members) => {
                members.iter().all(|(name, old)| new.get(name).is_some_and(|new| has_all(new, old)))
            }
            Value::Array(items) => {
                items.iter().enumerate().all(|(index, old)| has_all(&new[index], old))
            }
            _ => std::mem::discriminant(new) == std::mem::discriminant(old),
        }
    }
    let machine = Machine::with("pocl");
    let program = scene(
        r#"clBuildProgram(program_from("kernel void \"\x1b[2J"), 0, NULL, NULL, NULL, NULL);
        set(poke, 2, BYTES + 1), launch(queue, poke, 1, NO_EVENTS), clFinish(queue)"#,
    );
    machine.checked(&["-o", "out", "--json=out.json", ZONES_ONLY], &program).ok();
    let sample = std::fs::read(root().join("tests/data/check-1.json")).unwrap();
    let [new, old] = [machine.text("out.json").as_bytes(), &sample]
        .map(|it| serde_json::from_slice::<Value>(it).unwrap());
    assert!(has_all(&new, &old), "{new}");
    assert_eq!(new["findings"][1]["message"], old["findings"][1]["message"]);
    assert!(!machine.text("out").contains('\x1b'));
}

#[test]
fn only_an_error_sets_the_exit_code() {
    let machine = Machine::with("pocl");
    let program = scene(&format!("{UNWRITTEN}; if (getenv(\"WRONG\")) {WRONG_SIZE}; exit(3)"));
    let code =
        |run: clmux_tests::Run| run.finish().logs(&["warning[uninitialized-read]"]).status.code();
    let strict = machine.checked(&["--error-exitcode=9"], &program);
    assert_eq!(code(strict.clone()), Some(3));
    assert_eq!(code(strict.env("WRONG", "1")), Some(9));
    assert_eq!(code(machine.checked(&[], &program).env("WRONG", "1")), Some(3));
}

#[test]
fn rules_are_turned_off_by_name() {
    let machine = Machine::with("pocl");
    let program = scene(&format!("{UNWRITTEN}; {WRONG_SIZE}"));
    let without_one =
        machine.checked(&["--error-exitcode=9", "--disable", " Argument-Size,"], &program);
    without_one.clone().ok().logs(&["0 errors and 1 warning"]);
    assert_eq!(
        without_one.env("CLMUX_CHECK_DISABLE", "uninitialized-read buffer-overflow").ok().stderr,
        CLEAN
    );

    let unknown = machine.checked(&["--disable=argument-sise"], &program).finish();
    assert_eq!(unknown.logs(&["\"argument-sise\"", "--rules"]).status.code(), Some(2));
    let unknown = machine.checked(&[], &program).env("CLMUX_CHECK_DISABLE", "all").finish();
    assert_eq!(unknown.logs(&["CLMUX_CHECK_DISABLE", "\"all\""]).status.code(), Some(1));
}

#[test]
fn a_crash_loses_no_count_and_names_the_call() {
    let machine = Machine::with("pocl");
    let program = scene(&format!(
        "for (int i = 0; i < 5; i++) {WRONG_SIZE};\nalarm(1), read_all(queue, a, 1, &gate, NULL)"
    ));
    let outcome = machine.checked(&["--json=out.json", "--error-exitcode=9"], &program).finish();
    outcome.logs(&["ended inside clEnqueueReadBuffer"]).logs(&["5 times: argument-size"]);
    assert_eq!(outcome.status.signal(), Some(14));
    assert_eq!(machine.findings("out.json")[0]["count"], 5);
}

#[test]
fn each_process_reports_its_own_findings() {
    let machine = Machine::with_fake();
    let program = scene(
        "clFinish((void *)a);\nif (fork() == 0) clFlush(NULL), clFlush(NULL), exit(clFinish(queue));\nwait(NULL)",
    );
    machine.checked(&["-o", "out.%p", "--json=out.json"], &program).ok();
    let findings = machine.findings("out.json");
    let rules = Vec::from_iter(findings.iter().map(|it| it["rule"].as_str().unwrap()));
    assert_eq!(rules, ["wrong-kind", "invalid-handle"]);
    let [parent, child] =
        [0, 1].map(|index| machine.text(&format!("out.{}", findings[index]["process"])));
    assert!(
        !parent.contains("invalid-handle") && child.contains("2 times: invalid-handle"),
        "{parent}{child}"
    );
}

#[test]
fn a_program_without_opencl_is_not_taken_for_a_correct_one() {
    let machine = Machine::with_fake();
    machine.check(&["--json=out.json", "--", "true"]).ok().logs(&["nothing was checked"]);
    assert!(machine.findings("out.json").is_empty());
}

#[test]
fn an_output_that_cannot_be_written_stops_the_command_first() {
    let machine = Machine::with_fake();
    for options in [["-o", "no/out"], ["--json", "no/out"], ["--json", "/dev/null"]] {
        let outcome = machine.check(&options).args(["--", "echo", "ran"]).finish();
        assert_eq!((outcome.logs(&[options[1]]).status.code(), &*outcome.stdout), (Some(1), ""));
    }
}

#[test]
fn the_manual_lists_the_rules_as_the_command_does() {
    let manual = std::fs::read_to_string(root().join("docs/rules.md")).unwrap();
    let row = |line: &str| {
        let (name, rest) = line.split_once(' ').unwrap();
        let (severity, summary) = rest.trim_start().split_once(' ').unwrap();
        format!("| `{name}` | {severity} | {} |", summary.trim_start())
    };
    let listed = Machine::with_fake().check(&["--rules"]).ok();
    assert_eq!(
        Vec::from_iter(manual.lines().filter(|line| line.starts_with("| `"))),
        Vec::from_iter(listed.stdout.lines().map(row))
    );
}
