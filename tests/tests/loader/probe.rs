//! `CLMUX_PROBE`.

use std::fs;
use std::path::Path;
use std::time::Duration;

use clmux_tests::{Run, Sandbox, driver, program};

use crate::between_healthy_drivers;

/// It fails if a child is left.
fn probing(sandbox: &Sandbox) -> Run {
    let childless =
        if cfg!(wine) { "" } else { "REQUIRE(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD)" };
    let run = sandbox.main(&format!("print_platforms(); {childless}"));
    run.env("CLMUX_PROBE", "1").logging("warn")
}

#[test]
#[cfg_attr(wine, ignore = "it forks and waits: see windows/probe.rs")]
fn a_driver_that_crashes_or_exits_is_skipped() {
    let faults = [
        ("ON_LOAD=abort()", "crashed"),
        ("ON_LIST_PLATFORMS=exit(0)", "exited with status 0"),
        ("ON_LIST_DEVICES=raise(SIGKILL)", "crashed"),
        ("ON_LOAD=if (fork() == 0) pause(); exit(3)", "exited with status 3"),
    ];
    for (fault, cause) in faults {
        let sandbox = between_healthy_drivers();
        sandbox.install("bad", &driver("bad").with(fault));
        probing(&sandbox).prints(&["a", "z"]).warns_once(&["bad.icd", cause, "remedy"]);
    }
}

/// Waits for the process whose number is in `file` to be gone, or to be a corpse.
fn await_end(file: &Path) {
    let stat = format!("/proc/{}/stat", fs::read_to_string(file).unwrap());
    let alive = || fs::read_to_string(&stat).is_ok_and(|stat| !stat.contains(") Z "));
    for _ in (0..3000).take_while(|_| alive()) {
        std::thread::sleep(Duration::from_millis(10));
    }
    assert!(!alive(), "{stat} lives");
}

const FORK_AND_HANG: &str = r#"ON_LOAD=int child = fork();
    if (child) { FILE *file = fopen("pid.new", "w"); fprintf(file, "%d", child); fclose(file); rename("pid.new", "pid"); }
    for (;;) { SAY("chatter"); usleep(1000); }"#;

#[test]
#[cfg_attr(wine, ignore = "it forks and waits: see windows/probe.rs")]
fn a_driver_that_hangs_is_skipped_and_its_descendants_are_ended() {
    let sandbox = between_healthy_drivers();
    probing(&sandbox).ok();
    sandbox.install("bad", &driver("bad").with(FORK_AND_HANG));
    probing(&sandbox)
        .env("CLMUX_PROBE_TIMEOUT", "3")
        .prints(&["a", "z"])
        .warns_once(&["bad.icd", "no answer in 3000 ms"]);
    await_end(&sandbox.path("pid"));
}

#[test]
#[cfg_attr(wine, ignore = "it forks and waits: see windows/probe.rs")]
fn a_probe_ends_with_the_program() {
    let sandbox = Sandbox::new();
    sandbox.install("bad", &driver("bad").with(&FORK_AND_HANG.replace(r#"SAY("chatter");"#, "")));
    let mut program = probing(&sandbox).unchecked().command().spawn().unwrap();
    while !sandbox.path("pid").exists() && program.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(10));
    }
    program.kill().and_then(|()| program.wait()).unwrap();
    await_end(&sandbox.path("pid"));
}

#[test]
#[cfg_attr(wine, ignore = "it forks and waits: see windows/probe.rs")]
fn a_good_verdict_is_kept_until_the_file_changes() {
    let sandbox = Sandbox::new();
    sandbox.point("vendors/d.icd", "libd.so");
    sandbox.put("prefix/lib/libd.so", &driver("d").with(r#"ON_LOAD=SAY("noise")"#));
    let was_probed =
        || probing(&sandbox).logging("debug").prints(&["noise", "d"]).stderr.contains("probing");
    assert!(was_probed());
    assert!(!was_probed());

    for record in fs::read_dir(sandbox.path("cache/clmux/probed")).unwrap() {
        fs::write(record.unwrap().path(), "damaged").unwrap();
    }
    assert!(was_probed());
    assert!(!was_probed());

    sandbox.put("prefix/lib/libd.so", &driver("d").with("ON_LOAD=abort()"));
    probing(&sandbox).prints(&[]).warns_once(&["d.icd", "crashed"]);
    probing(&sandbox).prints(&[]).warns_once(&["d.icd", "crashed"]);
}

#[test]
#[cfg_attr(wine, ignore = "Windows has no SIGCHLD")]
fn it_works_from_the_settings_file_for_a_program_that_ignores_its_children_and_has_no_cache() {
    let sandbox = between_healthy_drivers();
    sandbox.install("bad", &driver("bad").with("ON_LOAD=abort()"));
    sandbox.write("config/OpenCL/clmux.toml", "probe = true");
    sandbox.write("cache", "a file in the folder's place");
    sandbox.main("signal(SIGCHLD, SIG_IGN); print_platforms()").prints(&["a", "z"]);
}

#[test]
fn without_a_working_command_drivers_load_unprobed() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &driver("a"));
    sandbox.copy("prefix/bin/clmux", Path::new("/bin/false"));
    probing(&sandbox)
        .env("CLMUX_DRIVERS", "a")
        .prints(&["a"])
        .warns_once(&["not probed", "does not answer"]);
    fs::remove_file(sandbox.path("prefix/bin/clmux")).unwrap();
    probing(&sandbox).prints(&["a"]).warns_once(&["not probed", "bin/clmux"]);
}

#[test]
fn a_driver_that_calls_the_loader_is_probed_once() {
    let sandbox = between_healthy_drivers();
    let calls = r#"ON_LOAD=FILE *file = fopen("loads", "a"); fputc('x', file);
        if (ftell(file) < 9 && fclose(file) == 0) clGetPlatformIDs(0, NULL, &(cl_uint){0})"#;
    sandbox.install("m", &driver("m").with(calls).linked());
    assert_eq!(probing(&sandbox).prints(&["a", "m", "z"]).stderr, "");
    assert_eq!(fs::read_to_string(sandbox.path("loads")).unwrap(), "xx");
}

#[test]
#[cfg_attr(cross, ignore = "ocl-icd is the host's")]
fn a_probed_driver_that_asks_for_a_loader_gets_ours() {
    let sandbox = between_healthy_drivers();
    let calls = driver("m").with("ON_LOAD=clGetPlatformIDs(0, NULL, &(cl_uint){0})");
    sandbox.install("m", &calls.linked());
    // The system's loader would load this one too, and the other would get the blame.
    sandbox.install("bad", &driver("bad").with("ON_LOAD=abort()"));
    let rpath = format!("-Wl,-rpath,{}", sandbox.path("prefix/lib").display());
    let lister = program("int main(void) { print_platforms(); }").flag(rpath);
    sandbox
        .run(&lister)
        .without("LD_LIBRARY_PATH")
        .env("CLMUX_PROBE", "1")
        .prints(&["a", "m", "z"]);
}

#[test]
#[cfg_attr(wine, ignore = "it names /dev/null")]
fn a_driver_that_redirects_stdout_still_passes() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &driver("a").with(r#"ON_LOAD=dup2(open("/dev/null", O_WRONLY), 1)"#));
    sandbox.main("REQUIRE(platform_count() == 1)").env("CLMUX_PROBE", "1").ok();
}
