//! `CLMUX_PROBE`.

use std::fs;

use clmux_tests::{Build, Run, driver};

use crate::{Windows, eventually};

fn probing(windows: &Windows, fault: &str) -> Run {
    windows.install("good", &driver("good"));
    windows.install("bad", &driver("bad").with(fault));
    windows.list().env("CLMUX_PROBE", "1").logging("warn")
}

#[test]
fn a_driver_that_crashes_or_exits_is_skipped() {
    let windows = Windows::new();
    for (fault, cause) in [
        ("ON_LIST_DEVICES=*(volatile int *)8 = 1", "crashed (exit code: 0xc0000005)"),
        ("ON_LIST_PLATFORMS=exit(0)", "exited with status 0"),
        ("ON_LOAD=abort()", "exited with status 3"),
    ] {
        probing(&windows, fault).prints(&["good"]).warns_once(&["bad.icd", cause]);
    }
}

/// The driver starts a program that keeps a file for as long as it lives, and then hangs.
fn hanging(windows: &Windows) -> Run {
    let keeper = r#"#include <windows.h>
        int main(void) {
            CreateFileA("alive", GENERIC_READ, 0, NULL, CREATE_NEW, FILE_FLAG_DELETE_ON_CLOSE, NULL);
            CreateDirectoryA("started", NULL), Sleep(INFINITE);
        }"#;
    windows.put("keeper.exe", &Build::new(keeper));
    let hang = r#"ON_LIST_PLATFORMS=CreateProcessA("keeper.exe", NULL, NULL, NULL, 0, DETACHED_PROCESS,
        NULL, NULL, &(STARTUPINFOA){sizeof(STARTUPINFOA)}, &(PROCESS_INFORMATION){0}); Sleep(INFINITE)"#;
    probing(windows, hang)
}

#[test]
fn a_driver_that_hangs_is_skipped_and_its_descendants_are_ended() {
    let windows = Windows::new();
    let outcome = hanging(&windows).env("CLMUX_PROBE_TIMEOUT", "8").prints(&["good"]);
    outcome.warns_once(&["bad.icd", "no answer in 8000 ms"]);
    eventually(|| windows.path("started").exists() && !windows.path("alive").exists());
}

#[test]
fn a_probe_ends_with_the_program() {
    let windows = Windows::new();
    let mut program = hanging(&windows).command().spawn().unwrap();
    eventually(|| windows.path("alive").exists());
    program.kill().and_then(|()| program.wait()).unwrap();
    eventually(|| !windows.path("alive").exists());
}

#[test]
fn a_good_verdict_is_kept_until_the_file_changes() {
    let windows = Windows::new();
    let run = probing(&windows, "ON_LOAD=").logging("debug").env("CLMUX_DRIVERS", "bad");
    let was_probed = || run.clone().prints(&["bad"]).stderr.contains("probing");
    assert!(was_probed());
    assert!(!was_probed());
    assert_eq!(fs::read_dir(windows.path("config/clmux/probed")).unwrap().count(), 1);
    windows.install("bad", &driver("bad").with("ON_LOAD=abort()"));
    run.prints(&[]).warns_once(&["bad.icd", "exited"]);
}
