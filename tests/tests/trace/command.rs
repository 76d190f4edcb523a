//! `clmux trace`, and the variables that it sets.

use clmux_tests::layer;

use crate::support::{Tracing, calls_in, scene, spans, with_fake};

#[test]
fn calls_to_stderr_are_the_default_and_stdout_and_the_status_are_the_programs() {
    let sandbox = with_fake();
    let program = scene(r#"launch(), SAY("%s", argv[1]); return 42"#);
    let run = sandbox.clmux_trace(&["--"]).arg(program.path()).arg("--leaks");
    // What an outer trace left in the environment does not count.
    let stale = [
        ("CLMUX_TRACE", "summary"),
        ("CLMUX_TRACE_FILE", "stale"),
        ("CLMUX_TRACE_TIMELINE", "stale"),
    ];
    let outcome = stale.iter().fold(run, |run, (name, value)| run.env(name, value)).finish();
    assert_eq!((outcome.status.code(), outcome.lines()), (Some(42), vec!["--leaks"]), "{outcome}");
    assert!(calls_in(&outcome.stderr).last().unwrap().starts_with("clEnqueueNDRangeKernel("));
    assert!(!sandbox.path("stale").exists());
}

#[test]
fn a_second_run_replaces_the_files() {
    let sandbox = with_fake();
    let options = ["--summary", "--leaks", "-o", "out", "--timeline", "timeline.json", "--"];
    for _ in 0..2 {
        assert_eq!(sandbox.clmux_trace(&options).arg(scene("launch()").path()).ok().stderr, "");
    }
    let text = sandbox.text("out");
    assert_eq!(
        ["] summary: ", "] leaks: ", "] cl"].map(|words| text.matches(words).count()),
        [1, 1, 0]
    );
    assert_eq!(spans(&sandbox.timeline(), "kernel").len(), 1);
}

#[test]
fn an_output_that_cannot_be_written_stops_everything_and_loses_nothing() {
    let sandbox = with_fake();
    const KEPT: &str = "[1] summary: kept";
    sandbox.write("earlier", KEPT);
    sandbox.write("program", "#!/bin/sh");
    for (options, words) in [
        (["-o", "no/out", "--timeline", "earlier"], ["cannot write no/out", "No such file"]),
        (["-o", "vendors", "--timeline", "earlier"], ["cannot write vendors", "directory"]),
        (["-o", "/dev/full", "--timeline", "earlier"], ["cannot write /dev/full", "No space"]),
        (["-o", "earlier", "--timeline", "no/t.json"], ["cannot write no/t.json", "No such file"]),
        (["-o", "earlier", "--timeline", "/dev/null"], ["cannot write /dev/null", "regular file"]),
        (
            ["-o", "earlier", "--timeline", "program"],
            ["cannot write program", "other than a timeline"],
        ),
        (
            ["-o", "program", "--timeline", "earlier"],
            ["cannot write program", "other than a trace"],
        ),
        (["-o", "earlier", "--timeline", "./earlier"], ["cannot both", "earlier"]),
        (["--json", "new", "--timeline", "new"], ["a timeline and a summary cannot both", "new"]),
    ] {
        let outcome = sandbox.clmux_trace(&options).args(["--", "echo", "started"]).finish();
        assert!(!outcome.logs(&words).status.success() && outcome.stdout.is_empty(), "{outcome}");
        assert_eq!([sandbox.text("earlier"), sandbox.text("program")], [KEPT, "#!/bin/sh"]);
    }
}

#[test]
fn a_descriptor_that_appends_is_not_emptied() {
    let sandbox = with_fake();
    sandbox.write("log", "earlier\n");
    let run = sandbox.clmux_trace(&["-o", "/dev/stdout"]).arg(scene("launch()").path());
    run.under(["sh", "-c", r#""$@" >> log"#, "sh"]).ok();
    assert!(sandbox.text("log").starts_with("earlier\n["));
}

#[test]
fn the_users_layers_stay_and_ours_is_named_once() {
    let sandbox = with_fake();
    let theirs = sandbox.put("theirs.so", &layer("theirs"));
    let run = sandbox.clmux_trace(&["--", "printenv", "OPENCL_LAYERS"]);
    let expected = format!("{}:{}", theirs.display(), sandbox.layer().display());
    run.env_list("OPENCL_LAYERS", [sandbox.layer(), theirs]).prints(&[&expected]);
}

#[test]
fn a_layer_that_is_named_twice_traces_once() {
    let sandbox = with_fake();
    let run = sandbox
        .traced(" Calls ,", &scene("launch()"))
        .env_list("OPENCL_LAYERS", [sandbox.layer(), sandbox.layer()]);
    for run in sandbox.on_both_loaders(run) {
        assert_eq!(run.ok().stderr.matches("clEnqueueNDRangeKernel(").count(), 1);
    }
}

#[test]
fn with_a_bad_variable_the_layer_says_why_and_the_program_runs_untraced() {
    let sandbox = with_fake();
    let run = sandbox.traced("calls", &scene(r#"launch(), SAY("alive")"#));
    for (name, value, words) in [
        ("CLMUX_TRACE", "calls,leeks", "\"leeks\""),
        ("CLMUX_TRACE", "timeline", "CLMUX_TRACE_TIMELINE"),
        ("CLMUX_TRACE_FILE", "no/out", "cannot write \"no/out\""),
    ] {
        for run in sandbox.on_both_loaders(run.clone().env(name, value)) {
            let outcome = run.prints(&["alive"]);
            assert!(
                !outcome.logs(&["clmux: trace: not tracing", words]).stderr.contains("clEnqueue")
            );
        }
    }
}

#[test]
fn it_takes_the_options_of_run() {
    let sandbox = with_fake();
    sandbox.install("other", &clmux_tests::driver("other"));
    let lister = clmux_tests::program("int main(void) { print_platforms(); }").path();
    sandbox
        .clmux_trace(&["--drivers", "other", "--"])
        .arg(lister)
        .prints(&["other"])
        .logs(&["clCreateContext("]);
}

#[test]
fn the_error_exit_code_is_for_what_the_chosen_modes_show() {
    let sandbox = with_fake();
    let program = scene(
        "if (*argv[1] == 'f') clFinish(NULL); if (*argv[1] != 'l') tear_down(); if (argc > 2) _exit(3); return 3",
    );
    for (mode, mistake, code) in [
        ("--errors", "fail", 9),
        ("--errors", "leak", 3),
        ("--leaks", "leak", 9),
        ("--leaks", "fail", 3),
        ("--summary", "none", 3),
    ] {
        let run =
            sandbox.clmux_trace(&[mode, "--error-exitcode", "9"]).arg(program.path()).arg(mistake);
        let codes = [run.clone(), run.arg("suddenly")].map(|run| run.finish().status.code());
        assert_eq!(codes, [Some(code); 2], "{mode} {mistake}");
    }
}

#[test]
fn it_says_so_if_nothing_was_traced_or_could_be_run() {
    let sandbox = with_fake();
    sandbox.clmux_trace(&["true"]).ok().logs(&["nothing was traced"]);
    assert_eq!(sandbox.clmux_trace(&["--errors"]).arg(scene("").path()).ok().stderr, "");
    let missing = sandbox.clmux_trace(&["./missing"]).finish();
    assert_eq!(
        (missing.status.code(), missing.logs(&["cannot run"]).stderr.lines().count()),
        (Some(127), 1)
    );
}

#[test]
fn runs_that_overlap_and_ranks_share_their_files() {
    let sandbox = with_fake();
    let program = scene(r#"launch(); if (argc > 1) REQUIRE(system(argv[1]) == 0)"#);
    sandbox.copy("work", &program.path());
    let launches = || {
        [
            sandbox.text("out").matches("clEnqueue").count(),
            spans(&sandbox.timeline(), "kernel").len(),
        ]
    };
    let options = ["--calls", "-o", "out", "--timeline", "timeline.json", "./work"];
    let again = format!("prefix/bin/clmux trace {}", options.join(" "));
    sandbox.clmux_trace(&options).arg(again).ok();
    assert_eq!(launches(), [2, 2]);
    sandbox.clmux_trace(&options).env("OMPI_COMM_WORLD_RANK", "0").ok();
    assert_eq!(launches(), [1, 1]);
    sandbox.clmux_trace(&options).env("OMPI_COMM_WORLD_RANK", "1").ok();
    assert_eq!(launches(), [2, 2]);
}

#[test]
fn a_files_name_can_hold_the_process_and_the_rank() {
    let sandbox = with_fake();
    let program = scene(r#"if (fork() != 0) wait(NULL); launch(), SAY("%d", getpid())"#);
    let options = ["--summary", "-o", "out.%p.%r%%", "--timeline", "%r.json", "--"];
    let outcome = sandbox.clmux_trace(&options).arg(program.path()).env("PMI_RANK", "12").ok();
    assert_eq!(outcome.lines().len(), 2);
    for process in outcome.lines() {
        let text = sandbox.text(&format!("out.{process}.12%"));
        assert!(
            text.starts_with(&format!("[{process}] summary: "))
                && text.matches("summary").count() == 1
        );
    }
    assert_eq!(sandbox.text("12.json").matches(r#""cat":"kernel""#).count(), 2);
}
