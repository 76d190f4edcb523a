//! A correct kernel gets the same results, and no finding.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::Kernels;
use crate::support::{Machine, scene, scene_with};

fn assert_unchanged(machine: &Machine, all_options: &[&str]) {
    for options in all_options {
        let options = &format!("-D GIVEN=(1+2) {options}");
        Kernels { options, ..Kernels::new(machine, include_str!("correct.cl")) }.assert_unchanged();
    }
}

#[test]
fn on_pocl() {
    assert_unchanged(&Machine::with("pocl"), &["-cl-std=CL1.1", "-cl-std=CL3.0 -cl-mad-enable"]);
}

#[test]
fn on_rusticl() {
    assert_unchanged(&Machine::with("rusticl"), &[""]);
}

#[test]
#[ignore = "needs conda-forge's PoCL and Intel's CPU runtime; run by `cargo xtask test --all`"]
fn on_newer_drivers_and_with_generic_pointers() {
    assert_unchanged(&Machine::with_client("pocl"), &[""]);
    assert_unchanged(&Machine::with_client("intel"), &["-cl-std=CL2.0"]);
}

#[test]
fn the_part_of_a_read_that_lies_inside_keeps_its_value() {
    let machine = Machine::with("pocl");
    let kernels = Kernels::with_body(&machine, "f[id] = bad ? vload4(0, a + id).x : a[id];");
    assert_eq!(kernels.check(&[], 1).ok().stdout, kernels.plain().stdout);
    assert_eq!(kernels.rules(), ["kernel-out-of-bounds"]);
}

#[test]
fn the_controls_reach_the_checked_kernel_and_save_only_the_programs_source() {
    let machine = Machine::with("pocl");
    let kernels = Kernels { options: "-DN=1", ..Kernels::with_body(&machine, "a[id] = N;") };
    let two = Kernels { options: "-DN=2", ..kernels }.plain();
    let added = kernels.check(&["--build-options=-DN=2"], 0).ok();
    assert_eq!(added.lines()[0], two.lines()[0]);

    let folder = machine.sandbox.path("saved");
    let saving = kernels.check(&["--kernels", folder.to_str().unwrap()], 0);
    saving.clone().ok();
    let files = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let [saved] =
        &Vec::from_iter(files.filter(|it| it.extension().is_some_and(|it| it == "cl")))[..]
    else {
        panic!("the folder has other sources than the program's")
    };
    fs::write(saved, fs::read_to_string(saved).unwrap().replace("= N", "= 2")).unwrap();
    let edited = saving.ok();
    assert_eq!(edited.logs(&["launches were checked inside"]).lines()[0], two.lines()[0]);
}

/// rusticl, unlike PoCL, has no children of its own, and no random names in its logs.
#[test]
fn the_program_gets_no_signal_and_its_own_logs() {
    let program = scene_with(
        "\n#include <signal.h>\n",
        r#"for (int number = 1; number < 32; number++) signal(number, _exit);
        const char *sources[] = {"\nkernel void k(global int *a) { a[0] = __LINE__; }", "kernel void k() { wrong; }"};
        for (int i = 0; i < 2; i++) {
            char log[999] = "";
            program = program_from(sources[i]);
            cl_int status = clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
            clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
            SAY("%d %s", status, log);
            if (status) continue;
            cl_kernel kernel = clCreateKernel(program, "k", NULL);
            set(kernel, 0, a), launch(queue, kernel, 1, NO_EVENTS), read_all(queue, a, NO_EVENTS);
            SAY("line %d", numbers[0]);
        }"#,
    );
    let machine = Machine::with("rusticl");
    let plain = machine.plain(program.path()).ok();
    assert!(["line 2", "wrong"].iter().all(|it| plain.stdout.contains(it)), "{plain}");
    machine.checked(&[], &program).prints(&plain.lines()).logs(&["1 launch was checked inside"]);
}

#[test]
fn a_source_is_parsed_once_in_a_run() {
    let machine = Machine::with("pocl");
    let script = format!(
        "#!/bin/sh\necho \"$*\" >> {:?}\nexec clang \"$@\"\n",
        machine.sandbox.path("calls")
    );
    let clang = machine.sandbox.write("counting", &script);
    fs::set_permissions(&clang, fs::Permissions::from_mode(0o755)).unwrap();
    let program = scene("launch(queue, scale, 1, NO_EVENTS), clFinish(queue)");
    let twice = machine.check(&["--", "sh", "-c", "$0 && $0"]).arg(program.path());
    twice.env("CLMUX_CLANG", &clang).ok().logs(&["2 launches were checked inside"]);
    assert_eq!(machine.text("calls").matches("-ast-dump").count(), 1);
}
