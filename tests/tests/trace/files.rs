//! What `clmux trace` and `clmux check` do to the files that they are given, and to no others.

use std::fs;

use clmux_tests::machine::root;
use clmux_tests::{Run, Sandbox, program};

use crate::support::{Tracing, scene, with_fake, with_real};

const OUTPUTS: [[&str; 2]; 4] =
    [["trace", "-o"], ["trace", "--timeline"], ["check", "-o"], ["check", "--json"]];

fn clmux(sandbox: &Sandbox, words: &[&str]) -> Run {
    sandbox.command(sandbox.path("prefix/bin/clmux")).without("LD_LIBRARY_PATH").args(words)
}

/// With an argument it makes a mistake, and with none it makes none.
fn put_program(sandbox: &Sandbox) {
    let source = "int main(int argc, char **argv) {
        clReleaseContext(context_on(platform_at(0)));
        if (getenv(\"NO_DESCRIPTORS\")) while (dup(0) >= 0) {}
        if (argc > 1) clFinish(NULL);
        if (getenv(\"NO_DESCRIPTORS\")) close(9);
        if (getenv(\"DAEMON\") && fork() == 0) platform_count(), creat(\"up\", 0600), sleep(4);
        if (argc > 2) _exit(0);
    }";
    sandbox.put("work", &program(source));
}

fn names_in(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(sandbox.path(folder)).unwrap();
    let mut names =
        Vec::from_iter(entries.map(|it| it.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

#[test]
fn only_an_empty_file_or_one_of_the_same_format_is_replaced() {
    let sandbox = with_fake();
    put_program(&sandbox);
    let write =
        |[tool, option]: [&str; 2]| clmux(&sandbox, &[tool, option, "file", "./work", "wrong"]);
    let ours = OUTPUTS.map(|output| {
        sandbox.write("file", " \r\n");
        write(output).ok();
        sandbox.text("file")
    });
    let users = [
        r#"{"steps": 5}"#,
        "[project]",
        "[1] Smith, 1999",
        "import sys",
        "note: buy milk",
        "error[E0308]: mismatched types",
        &format!("{}data", "\n".repeat(999)),
    ];
    for (output, own) in OUTPUTS.into_iter().zip(&ours) {
        for other in ours.iter().filter(|it| *it != own).map(|it| &**it).chain(users) {
            sandbox.write("file", other);
            let refusal = write(output).finish();
            assert_eq!(refusal.logs(&["cannot write file", "other than"]).status.code(), Some(1));
            assert_eq!(sandbox.text("file"), other);
        }
        sandbox.write("file", own.replace('\n', "\r\n"));
        write(output).ok();
        assert_eq!(sandbox.text("file").lines().count(), own.lines().count());
    }
}

#[test]
fn the_files_of_the_first_release_are_known_as_ours() {
    let sandbox = with_fake();
    for (sample, output) in [("timeline-1.json", OUTPUTS[1]), ("check-1.json", OUTPUTS[3])] {
        sandbox.copy("file", &root().join("tests/data").join(sample));
        clmux(&sandbox, &output).args(["file", "true"]).ok();
    }
}

#[test]
fn a_program_that_cannot_start_changes_no_file_and_makes_none() {
    let sandbox = with_fake();
    put_program(&sandbox);
    sandbox.write("out/data.csv", "1,2");
    sandbox.link("out/link", "target");
    for output in OUTPUTS {
        clmux(&sandbox, &output).args(["out/kept", "./work", "wrong"]).ok();
        let before = sandbox.text("out/kept");
        for (program, code) in [("./missing", 127), ("out/data.csv", 126)] {
            for file in ["out/kept", "out/new", "out/link"] {
                let run = clmux(&sandbox, &output).args([file, program]).env("PMI_RANK", "1");
                assert_eq!(run.finish().status.code(), Some(code));
            }
        }
        assert_eq!(sandbox.text("out/kept"), before);
        assert_eq!(names_in(&sandbox, "out"), ["data.csv", "kept", "link"]);
        fs::remove_file(sandbox.path("out/kept")).unwrap();
    }
}

#[test]
fn a_file_holds_one_run_and_all_of_its_ranks() {
    let sandbox = with_fake();
    put_program(&sandbox);
    sandbox.room_for("out/text");
    let errors_after = |job: &str, rank: u32, is_wrong: bool| {
        let run = clmux(&sandbox, &["check", "-o", "out/text", "--json", "out/json", "./work"]);
        let run = run.env("OMPI_COMM_WORLD_SIZE", "3").env("PMIX_NAMESPACE", job);
        run.env("OMPI_COMM_WORLD_RANK", rank.to_string()).args(is_wrong.then_some("wrong")).ok();
        let count = sandbox.text("out/text").matches("error[").count();
        assert_eq!(sandbox.text("out/json").matches(r#""error""#).count(), count);
        count
    };
    assert_eq!([2, 0, 1].map(|rank| errors_after("a", rank, true)), [1, 2, 3]);
    assert_eq!(names_in(&sandbox, "out"), ["json", "text"]);
    assert_eq!([1, 2, 0].map(|rank| errors_after("a", rank, rank == 2)), [0, 1, 1]);
    // A job that lost a rank is followed by another, and by itself.
    assert_eq!([0, 1].map(|rank| errors_after("a", rank, true)), [1, 2]);
    assert_eq!([2, 0].map(|rank| errors_after("b", rank, true)), [1, 2]);
    assert_eq!(errors_after("b", 0, false), 0);
}

#[test]
fn a_name_that_only_the_programs_processes_expand_holds_one_run_too() {
    let sandbox = with_fake();
    put_program(&sandbox);
    let run = |line: &str| clmux(&sandbox, &["check", "-o", "out.%r", "sh", "-c", line]).ok();
    run("PMI_RANK=1 ./work wrong; PMI_RANK=2 ./work wrong");
    run("PMI_RANK=1 ./work wrong; PMI_RANK=1 ./work; PMI_RANK=1 ./work wrong");
    assert_eq!(["out.1", "out.2"].map(|file| sandbox.text(file).matches("error[").count()), [2, 1]);
    sandbox.write("out.3", "mine");
    run("PMI_RANK=3 ./work wrong").logs(&["out.3", "holds something else"]);
    assert_eq!(sandbox.text("out.3"), "mine");
}

#[test]
fn a_file_that_the_programs_own_output_would_overwrite_is_refused() {
    let sandbox = with_fake();
    let run =
        |line| clmux(&sandbox, &["trace", "-o", "out", "true"]).under(["sh", "-c", line, "sh"]);
    assert!(!run(r#""$@" > out"#).finish().logs(&["own output"]).status.success());
    run(r#""$@" >> out"#).ok();
}

#[test]
fn a_tracer_around_the_checker_sees_only_the_programs_calls() {
    let sandbox = with_real("pocl");
    let run =
        clmux(&sandbox, &["trace", "--errors", "--error-exitcode=9", "prefix/bin/clmux", "check"]);
    assert_eq!(
        run.arg(scene("launch(), first_number()").path()).ok().stderr,
        "clmux check: 1 launch was checked inside\nclmux check: 0 errors and 0 warnings in 1 process\n"
    );
}

#[test]
fn the_temporary_folder_is_closed_to_other_users() {
    let sandbox = with_fake();
    let folder = sandbox.room_for("shared/x").with_file_name("");
    for tool in ["trace", "check"] {
        let run = clmux(&sandbox, &[tool, "sh", "-c", "stat -c %a $TMPDIR/*"]);
        run.env("TMPDIR", &folder).under(["sh", "-c", r#"umask 0; "$@""#, "sh"]).prints(&["700"]);
    }
}

#[test]
fn the_verdict_arrives_whatever_the_program_does_to_its_surroundings() {
    let sandbox = with_fake();
    put_program(&sandbox);
    let folder = sandbox.room_for("shared/x").with_file_name("");
    let codes = |line: &str, temporary: &str| {
        ["", "wrong"].map(|mistake| {
            let run = clmux(&sandbox, &["check", "--error-exitcode=7", "sh", "-c", line]);
            run.env("TMPDIR", folder.join(temporary)).env("MISTAKE", mistake).finish().status.code()
        })
    };
    for (line, temporary) in [
        ("./work $MISTAKE", "missing"),
        ("./work $MISTAKE; rm -r $TMPDIR/*", ""),
        ("rm -r $TMPDIR/*; ./work $MISTAKE", ""),
        ("./work; unshare -rn ./work $MISTAKE", ""),
        ("prefix/bin/clmux check ./work $MISTAKE", ""),
        ("ulimit -n 99; NO_DESCRIPTORS=1 ./work $MISTAKE", ""),
        ("prefix/bin/clmux trace --errors ./work $MISTAKE", ""),
    ] {
        assert_eq!(codes(line, temporary), [Some(0), Some(7)], "{line}");
    }
    // Its folder is as closed as it is to a program that has become another user.
    let without_power = "unshare -r setpriv --bounding-set=-all --inh-caps=-all";
    let line = format!("chmod 0 $TMPDIR/*; {without_power} ./work $MISTAKE; chmod 700 $TMPDIR/*");
    assert_eq!(codes(&line, ""), [Some(0), Some(7)]);
}

#[test]
fn a_run_with_no_verdict_is_no_success() {
    let sandbox = with_fake();
    put_program(&sandbox);
    let missing = sandbox.path("missing");
    let strict = |tool: &[&str], line: &str| {
        clmux(&sandbox, tool).args(["--error-exitcode=7", "sh", "-c", line]).env("TMPDIR", &missing)
    };
    for (tool, line) in [
        (&["check"][..], "true"),
        (&["check"], "./work; CLMUX_CHECK_FILE=missing/out ./work"),
        (&["trace", "--leaks"], "./work wrong suddenly"),
        (&["check"], "DAEMON=1 ./work; until [ -e up ]; do sleep 0.1; done"),
    ] {
        let outcome = strict(tool, line).finish();
        assert_eq!(outcome.logs(&["no verdict"]).status.code(), Some(7));
    }
    strict(&["trace", "--leaks"], "./work").ok();
    assert_eq!(strict(&["check"], "exit 3").finish().status.code(), Some(3));
}
