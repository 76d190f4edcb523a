//! `clmux run`.

use std::path::PathBuf;

use clmux_tests::{Build, Run, driver, program};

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
