//! A shell, a terminal or a job scheduler cannot tell `clmux trace` or `clmux check` from `clmux run`.

use clmux_tests::Sandbox;

/// Plays one of the scenes of `parent.py`, and gives what an onlooker saw.
fn seen(sandbox: &Sandbox, scene: &str, tool: &str) -> String {
    let script = sandbox.command("python3").args(["-c", include_str!("parent.py"), scene]);
    script.arg(sandbox.path("prefix/bin/clmux")).arg(tool).ok().stdout
}

/// Gives the lines that were seen.
#[track_caller]
fn is_as_under_run(scene: &str, tools: &[&str]) -> Vec<String> {
    let sandbox = Sandbox::new();
    let plain = seen(&sandbox, scene, "run");
    for tool in tools {
        assert_eq!(seen(&sandbox, scene, tool), plain, "under {tool}");
    }
    plain.lines().map(Into::into).collect()
}

#[test]
fn each_signal_that_the_program_handles_arrives_once() {
    let lines = is_as_under_run("handled", &["trace", "check"]);
    assert!(
        lines.len() == 4 && lines.iter().all(|line| line.ends_with("60 of 60 came once")),
        "{lines:?}"
    );
}

#[test]
fn each_signal_that_it_does_not_handle_ends_it_stops_it_or_does_nothing() {
    let lines = is_as_under_run("unhandled", &["trace"]);
    let count = |word| lines.iter().filter(|line| line.contains(word)).count();
    assert_eq!([count("died"), count("stopped"), count("went on")], [108, 8, 8], "{lines:?}");
}

#[test]
fn queued_signals_keep_their_number_and_one_to_the_parent_reaches_the_caller() {
    assert_eq!(is_as_under_run("queued", &["check"]), ["50 queued", "the caller was told"]);
}

#[test]
fn whoever_picks_the_command_by_its_group_or_its_words_reaches_the_program_once() {
    let ways =
        [" timed out", "os.setpgrp() timed out", "os.setsid() timed out", "40 once", "40 once"];
    assert_eq!(is_as_under_run("picked", &["trace"]), ways);
}

#[test]
fn the_other_end_of_a_pipe_sees_the_program_close_it() {
    assert_eq!(
        is_as_under_run("pipes", &["trace", "check"]),
        ["stdout ended", "another ended", "stdin ended"]
    );
}

#[test]
fn at_a_terminal_with_a_shell() {
    let lines = is_as_under_run("terminal", &["trace"]);
    assert!(lines.len() == 18 && lines.iter().all(|line| line.ends_with(": yes")), "{lines:#?}");
}

#[test]
fn the_doctor_ends_with_its_program() {
    assert_eq!(
        is_as_under_run("terminated", &["doctor"]),
        ["died of 15", "the program is gone", "0 files left"]
    );
}
