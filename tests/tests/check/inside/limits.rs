//! A kernel that cannot be checked inside runs as it is, and the closing lines say why.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use clmux_tests::{Run, library};

use super::{Kernels, PARAMETERS};
use crate::support::{Machine, scene};

const OVERFLOW: &str = "f[id + bad] = 0.5f;";

fn assert_guarded(kernels: Kernels, change: impl Fn(Run) -> Run, reason: &str) -> String {
    assert_eq!(change(kernels.check(&[], 0)).ok().stdout, kernels.plain().stdout);
    let checked = change(kernels.check(&[], 1)).ok();
    checked.logs(&["6 launches were not checked inside, since", reason]);
    assert_eq!(kernels.rules(), ["buffer-overflow"], "{checked}");
    checked.stderr
}

#[test]
fn without_clang_one_note_says_what_to_install() {
    let machine = Machine::with("pocl");
    let kernels = Kernels::with_body(&machine, OVERFLOW);
    let said =
        assert_guarded(kernels, |run| run.env("CLMUX_CLANG", "absent"), "clang is not installed");
    assert_eq!(said.matches("install clang").count(), 1, "{said}");

    let doctor = machine.plain(machine.sandbox.path("prefix/bin/clmux")).arg("doctor");
    assert!(doctor.clone().env("CLMUX_CLANG", "absent").ok().stdout.contains("install clang"));
    assert!(doctor.env("CLMUX_CLANG", "clang").ok().stdout.contains("/clang, for the checks"));
}

#[test]
fn a_source_that_is_too_much_for_clang_is_left() {
    let machine = Machine::with("pocl");
    // It ends as the limits would end it, if they are those that the manual states.
    let script =
        "#!/bin/sh\ntest \"$(ulimit -t) $(ulimit -d)\" = '10 2097152' && kill -KILL $$\nexit 1\n";
    let clang = machine.sandbox.write("greedy", script);
    fs::set_permissions(&clang, fs::Permissions::from_mode(0o755)).unwrap();
    let kernels = Kernels::with_body(&machine, OVERFLOW);
    assert_guarded(kernels, |run| run.env("CLMUX_CLANG", &clang), "over 10 seconds or 2 GB");
}

#[test]
#[ignore = "needs 10 seconds and 2 GB; run by `cargo xtask test --all`"]
fn those_limits_end_a_real_clang() {
    // Only the driver has that macro, and so is spared the sum of 2^40 terms.
    let doubling = (0..40).map(|it| format!("#define M{} M{it} + M{it}\n", it + 1));
    let sum = format!(
        "\n#define M0 1\n{}#ifndef M_PI_F\n#if M40\n#endif\n#endif\n",
        String::from_iter(doubling)
    );
    let machine = Machine::with("pocl");
    let kernels = Kernels::with_body(&machine, &(sum + OVERFLOW));
    kernels.check(&[], 1).within(Duration::from_secs(120)).ok().logs(&["over 10 seconds or 2 GB"]);
    assert_eq!(kernels.rules(), ["buffer-overflow"]);
}

#[test]
fn a_launch_whose_twin_the_driver_refuses_gets_the_guard_zones_at_once() {
    let machine = Machine::with("pocl");
    let front = library(include_str!("../c/front.c")).with("MOST_ARGUMENTS=3");
    let front = machine.sandbox.put("libGLESv2.so", &front);
    for flags in ["0", "CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE"] {
        let program = scene(&format!(
            "queue = clCreateCommandQueue(context, device, {flags}, NULL), set(poke, 2, BYTES + 2);
            REQUIRE(launch(queue, poke, 1, NO_EVENTS) == CL_SUCCESS); clFinish(queue)"
        ));
        let run = machine.checked(&[], &program).env("CLMUX_BACKEND", &front);
        run.env("CLMUX_BACKEND_ONLY", "1")
            .ok()
            .logs(&["error[buffer-overflow]", "2 bytes past the end"])
            .logs(&["1 launch was not checked inside", "more than the device has"]);
    }
}

#[test]
fn a_source_whose_results_the_checks_could_change_is_left() {
    let machine = Machine::with("pocl");
    let kernels = Kernels::with_body(&machine, OVERFLOW);
    assert_guarded(Kernels { options: "-cl-fast-relaxed-math", ..kernels }, |run| run, "fast-math");
    assert_guarded(Kernels { options: "-DTEXT=\"a\"", ..kernels }, |run| run, "build options");
    let source = format!(
        "#if __has_builtin(__builtin_trap)\n#endif\nkernel void k{PARAMETERS} {{ size_t id = get_global_id(0); {OVERFLOW} }}"
    );
    assert_guarded(Kernels::new(&machine, &source), |run| run, "the driver's preprocessor");
    let quoted =
        format!("\n#define S(x) #x\n#define X(x) S(x)\n a[id] = sizeof X(INT_MAX); {OVERFLOW}");
    assert_guarded(Kernels::with_body(&machine, &quoted), |run| run, "the driver's preprocessor");
    let in_test = format!("for (int i = 0; barrier(1), i < 3; i++) a[id]++; {OVERFLOW}");
    assert_guarded(Kernels::with_body(&machine, &in_test), |run| run, "may miscompile");
    let endless =
        format!("for (int i = 0;; i++) {{ if (a[i] == 7) break; barrier(1); }} {OVERFLOW}");
    assert_guarded(Kernels::with_body(&machine, &endless), |run| run, "may miscompile");
}

#[test]
fn a_pointer_that_cannot_be_followed_is_left_to_the_guard_zones() {
    let machine = Machine::with("pocl");
    let kernels = Kernels::with_body(&machine, "*(global int *)((size_t)a + 4 * (id + bad)) = 1;");
    kernels.assert_unchanged();
    kernels.check(&[], 1).ok();
    assert_eq!(kernels.rules(), ["buffer-overflow"]);
}

#[test]
fn so_is_a_launch_whose_checks_could_overflow_pocls_stack() {
    let turns = "turn(l, a); ".repeat(24);
    let program = scene(&format!(
        r#"program = program_from("void turn(local int *l, global int *a) {{ l[get_local_id(0)] = a[0]; barrier(1); l[get_local_id(0)]++; barrier(1); }}"
            "kernel void k(global int *a) {{ local int l[4096]; {turns} if (!get_local_id(0)) a[1] = l[5]; }}");
        clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
        cl_kernel kernel = clCreateKernel(program, "k", NULL);
        set(kernel, 0, a), clEnqueueNDRangeKernel(queue, kernel, 1, NULL, SIZES(4096), SIZES(4096), NO_EVENTS), clFinish(queue)"#
    ));
    Machine::with("pocl").checked(&[], &program).ok().logs(&["1 launch was not checked inside"]);
}

#[test]
fn on_rusticl_a_long_kernel_is_checked_but_not_watched() {
    let machine = Machine::with("rusticl");
    let body = "l[id % 16] = id; barrier(1); ".to_owned() + &"f[id] += l[a[id]]; ".repeat(30);
    let checked = Kernels::with_body(&machine, &body).check(&[], 0).ok();
    assert!(!checked.logs(&["6 launches were checked"]).stderr.contains("watched"), "{checked}");
}
