//! `clmux run` and `clmux trace`.

use std::fs;
use std::path::PathBuf;

use clmux_tests::{Build, Run, driver, program};
use serde_json::Value;

use crate::backend::RESULTS;
use crate::{Windows, eventually};

fn lister() -> Build {
    program("int main(void) { print_platforms(); }")
}

/// With no loader on `PATH`.
fn clmux_run(windows: &Windows, arguments: &[&str], program: PathBuf) -> Run {
    windows.clmux(&["run"]).args(arguments).arg("--").arg(program).without("LD_LIBRARY_PATH")
}

#[test]
fn a_program_gets_our_loader_and_the_chosen_drivers_and_a_crash_is_probed_away() {
    let windows = Windows::new();
    windows.install("a", &driver("a"));
    windows.install("b", &driver("b"));
    windows.install("crash", &driver("crash").with("ON_LOAD=abort()"));
    clmux_run(&windows, &["--drivers", "b,a"], lister().path()).prints(&["b", "a"]);
    clmux_run(&windows, &["--probe"], lister().path()).prints(&["a", "b"]);
}

#[test]
fn a_loader_in_the_programs_own_folder_cannot_be_beaten_and_is_named() {
    let windows = Windows::new();
    let own = windows.copy("app/OpenCL.dll", &windows.loader());
    let run = clmux_run(&windows, &[], windows.put("app/list.exe", &lister()));
    run.env("EXPECTED_LOADER", own).ok().logs(&["gets its own", "app/OpenCL.dll"]);
}

#[test]
fn the_arguments_and_all_32_bits_of_the_status_are_the_programs() {
    let windows = Windows::new();
    let source = r#"#include <process.h>
        int main(int argc, char **argv) {
            if (argc == 2) SAY("%s", argv[1]), ExitProcess(0xC0000005);
            SAY("%x", (int)_spawnv(_P_WAIT, argv[1], (void *)(argv + 1)));
        }"#;
    let both = program(source).path();
    let run = windows.command(&both).arg(windows.path("prefix/bin/clmux")).args(["run", "--"]);
    run.arg(&both).arg(r#""a \"b\" c""#).prints(&[r#"a "b" c"#, "c0000005"]);
    let absent = clmux_run(&windows, &[], "absent".into()).finish();
    assert_eq!(absent.logs(&["cannot run absent"]).status.code(), Some(127));
}

#[test]
fn killing_the_command_ends_the_program() {
    let windows = Windows::new();
    let keeper = program(
        r#"int main(void) {
            for (BOOL tied = FALSE; !tied; Sleep(10)) IsProcessInJob(GetCurrentProcess(), NULL, &tied);
            CreateFileA("alive", GENERIC_READ, 0, NULL, CREATE_NEW, FILE_FLAG_DELETE_ON_CLOSE, NULL);
            Sleep(INFINITE);
        }"#,
    );
    let mut command = clmux_run(&windows, &[], keeper.path()).command().spawn().unwrap();
    eventually(|| windows.path("alive").exists());
    command.kill().and_then(|()| command.wait()).unwrap();
    eventually(|| !windows.path("alive").exists());
}

#[test]
#[cfg_attr(win32, ignore = "the host's PoCL is 64-bit")]
fn a_real_kernel_on_a_plain_back_end_is_traced_in_every_mode() {
    let windows = Windows::new();
    let modes = ["trace", "--calls", "--errors", "--summary", "--leaks", "--timeline", "t.json"];
    let traced = windows.clmux(&modes).arg("--").arg(windows.squares_program());
    let outcome = windows.on_pocl(traced).prints(&RESULTS);
    outcome.logs(&["clEnqueueNDRangeKernel(", "square", "CL_SUCCESS"]);
    outcome.logs(&["clSetContextDestructorCallback(", "CL_INVALID_OPERATION"]);
    outcome.logs(&["  clEnqueueReadBuffer"]).logs(&["never released"]);

    let timeline: Value =
        serde_json::from_slice(&fs::read(windows.path("t.json")).unwrap()).unwrap();
    let events = timeline["traceEvents"].as_array().unwrap();
    for name in ["clBuildProgram", "square"] {
        assert!(events.iter().any(|event| event["name"] == name), "no {name}: {outcome}");
    }
}

#[test]
fn the_trace_goes_to_a_file_and_keeps_the_last_error() {
    let windows = Windows::new();
    windows.install("a", &driver("a"));
    let source = "int main(void) { platform_count(); SetLastError(42); clFinish(NULL); return GetLastError() != 42; }";
    let traced = windows.clmux(&["trace", "--errors", "-o", "след.txt", "--"]);
    assert_eq!(traced.arg(program(source).path()).ok().stderr, "");
    let trace = fs::read_to_string(windows.path("след.txt")).unwrap();
    assert!(trace.contains("clFinish(") && trace.contains("CL_INVALID_COMMAND_QUEUE"), "{trace}");
}
