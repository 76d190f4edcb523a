//! `CLMUX_LOG`, and the hint on a terminal.

use std::fs;

use clmux_tests::{Run, Sandbox};

use crate::between_healthy_drivers;

fn with_a_fault() -> Sandbox {
    let sandbox = between_healthy_drivers();
    sandbox.point("vendors/gone.icd", "libgone.so");
    sandbox
}

fn levels(run: Run) -> Vec<String> {
    let outcome = run.prints(&["a", "z"]);
    let mut levels: Vec<_> =
        outcome.stderr.lines().map(|line| line.split(": ").nth(1).unwrap().to_owned()).collect();
    levels.sort();
    levels.dedup();
    levels
}

#[test]
fn each_level_adds_to_the_one_before() {
    let sandbox = with_a_fault();
    assert!(levels(sandbox.list()).is_empty());
    assert!(levels(sandbox.list().logging("error")).is_empty());
    assert_eq!(levels(sandbox.list().logging("WARN")), ["warn"]);
    assert_eq!(levels(sandbox.list().logging("info")), ["info", "warn"]);
    assert_eq!(levels(sandbox.list().logging("debug")), ["debug", "info", "warn"]);
    assert_eq!(levels(sandbox.list().env("OCL_ICD_DEBUG", "1")), ["info", "warn"]);
    assert_eq!(levels(sandbox.list().env("OCL_ICD_ENABLE_TRACE", "1")), ["debug", "info", "warn"]);
    Sandbox::new().list().logging("error").ok().logs(&["clmux: error:", "clmux doctor"]);
}

#[test]
fn it_names_each_place_and_each_candidate_with_the_verdict() {
    let outcome = with_a_fault().list().logging("info").ok();
    outcome
        .logs(&["searched", "config", "no such folder"])
        .logs(&["searched", "vendors", "3 found"]);
    outcome.logs(&["searched", "libGLESv2", "0 found"]).logs(&["searched", "layers"]);
    outcome.logs(&["took driver", "a.icd", "OpenCL 3.0", "ICD 1"]).logs(&[
        "refused driver",
        "gone.icd",
        "not found",
    ]);
}

#[test]
fn a_file_is_appended_to_and_one_that_cannot_be_written_loses_no_line() {
    let sandbox = with_a_fault();
    let file = sandbox.write("log.txt", "earlier\n");
    assert_eq!(sandbox.list().logging("warn").env("CLMUX_LOG_FILE", &file).ok().stderr, "");
    let log = fs::read_to_string(file).unwrap();
    assert!(
        log.starts_with("earlier\nclmux: warn: refused driver") && log.lines().count() == 2,
        "{log}"
    );
    sandbox
        .list()
        .logging("warn")
        .env("CLMUX_LOG_FILE", sandbox.path("no/log"))
        .ok()
        .warns_once(&["gone.icd", "not written"]);
}

#[test]
fn no_malformed_value_stops_a_program() {
    let names = [
        "CLMUX_LOG",
        "CLMUX_PROBE",
        "CLMUX_PROBE_TIMEOUT",
        "CLMUX_DRIVERS",
        "CLMUX_DEVICES",
        "OCL_ICD_PLATFORM_SORT",
        "OCL_ICD_DEFAULT_PLATFORM",
        "OCL_ICD_FORCE_LEGACY_TERMINATION",
        "OCL_ICD_ENABLE_TRACE",
    ];
    let sandbox = between_healthy_drivers();
    let run = names.iter().fold(sandbox.list(), |run, name| run.env(name, "!"));
    let outcome = run.prints(&["a", "z"]);
    for name in names {
        outcome.logs(&["warn", &format!("{name}=! is ignored: expected")]);
    }
}

#[test]
#[cfg_attr(wine, ignore = "no Windows file name has a control character")]
fn a_name_cannot_forge_a_line() {
    let sandbox = between_healthy_drivers();
    sandbox.write("vendors/x\nclmux: warn: forged\x1b[2J.icd", "");
    let outcome = sandbox.list().logging("warn").ok();
    outcome.warns_once(&[r"x\nclmux: warn: forged\u{1b}[2J.icd"]);
}

/// What the program writes to a terminal on stderr.
fn on_a_terminal(sandbox: &Sandbox, body: &str, change: impl FnOnce(Run) -> Run) -> String {
    let body = format!(
        r#"int terminal = posix_openpt(O_RDWR | O_NOCTTY); char text[999] = "";
        REQUIRE(terminal >= 0 && unlockpt(terminal) == 0 && close(2) == 0 && open(ptsname(terminal), O_RDWR | O_NOCTTY) == 2);
        {body}; close(2);
        while (read(terminal, text + strlen(text), 99) > 0) continue;
        printf("%s", text)"#
    );
    change(sandbox.main(&body)).ok().stdout
}

#[test]
#[cfg_attr(wine, ignore = "it needs a POSIX terminal")]
fn a_program_that_gets_no_platform_is_pointed_to_the_doctor_once_on_a_terminal() {
    let sandbox = Sandbox::new();
    let twice = "platform_count(); platform_count(); first_device(NULL)";
    let hint = "clmux: no OpenCL platform is available; run `clmux doctor` to see why\r\n";
    assert_eq!(on_a_terminal(&sandbox, twice, |run| run), hint);
    assert_eq!(on_a_terminal(&sandbox, "first_device(NULL)", |run| run), hint);
    assert_eq!(on_a_terminal(&sandbox, twice, |run| run.logging("off")), "");
    assert_eq!(on_a_terminal(&between_healthy_drivers(), twice, |run| run), "");
    assert_eq!(sandbox.main(twice).ok().stderr, "");

    let as_driver = r#"cl_int (*list)(cl_uint, void *, cl_uint *) = clGetExtensionFunctionAddress("clIcdGetPlatformIDsKHR");
        REQUIRE(list(0, NULL, &(cl_uint){0}) == CL_PLATFORM_NOT_FOUND_KHR)"#;
    assert_eq!(on_a_terminal(&sandbox, as_driver, |run| run), "");
}

#[test]
#[cfg_attr(wine, ignore = "it needs a POSIX terminal")]
fn the_hint_gives_the_refusal_itself() {
    let sandbox = Sandbox::new();
    sandbox.point("vendors/go\x1bne.icd", "libgone.so");
    let text = on_a_terminal(&sandbox, "platform_count(); platform_count()", |run| run);
    let lines: Vec<_> = text.lines().collect();
    assert!(
        lines[0].starts_with(r"clmux: driver go\u{1b}ne was refused: the library was not found")
    );
    assert!(lines[1].ends_with("`clmux doctor -- PROGRAM`") && lines.len() == 2, "{text}");
}
