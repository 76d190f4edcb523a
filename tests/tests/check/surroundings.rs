//! The checker with other loaders, layers and tools, and after commands that have failed.

use clmux_tests::machine::ocl_icd;

use crate::support::{Machine, scene};

const OVERFLOW: &str =
    "set(poke, 2, BYTES + 1), launch(queue, poke, 1, NO_EVENTS), clFinish(queue)";
const FOUND: [&str; 2] = ["error[buffer-overflow]", "`global char *bytes`"];

#[test]
fn it_works_under_ocl_icd() {
    let machine = Machine::with("pocl");
    let other = machine.sandbox.copy("ocl-icd/libOpenCL.so.1", &ocl_icd());
    let run = machine.layered(&scene(OVERFLOW)).on_loader(&other);
    run.env("OCL_ICD_VENDORS", machine.sandbox.path("vendors"))
        .ok()
        .logs(&FOUND)
        .logs(&["1 error and 0 warnings"]);
}

#[test]
fn it_works_with_the_controls_and_around_the_tracer() {
    let machine = Machine::with("pocl");
    let controls =
        ["--device-type=gpu", "--wait=sleep", "--build-options=-w", "--error-exitcode=9", "--"];
    let clmux = machine.sandbox.path("prefix/bin/clmux");
    let program = scene(&format!("{OVERFLOW}; SAY(\"%d\", (int)limit(CL_DEVICE_TYPE))"));
    let run =
        machine.check(&controls).arg(clmux).args(["trace", "--summary", "--"]).arg(program.path());
    let outcome = run.finish();
    outcome
        .logs(&["error[kernel-out-of-bounds]", "`bytes`"])
        .logs(&["1 error and 0 warnings"])
        .logs(&["  poke"]);
    assert_eq!((outcome.status.code(), outcome.lines()), (Some(9), vec!["4"]));
}

#[test]
#[ignore = "needs Oclgrind; run by `cargo xtask test --all`"]
fn oclgrind_agrees_on_a_read_past_the_end() {
    let machine = Machine::with("pocl");

    let program = scene(
        "set(scale, 0, filled(0, 2 * BYTES)), launch(queue, scale, ITEMS + 1, NO_EVENTS), clFinish(queue)",
    );
    machine.checked(&[], &program).ok().logs(&["scale reads 4 bytes just past the end of `from`"]);
    machine
        .plain("oclgrind")
        .arg(program.with("UNLINKED").path())
        .ok()
        .logs(&["Invalid read of size 4"]);
}

#[test]
fn a_user_event_that_fails_leaves_no_false_finding_and_hides_no_later_one() {
    let program = scene(&format!(
        "set(poke, 0, clCreateBuffer(context, 0, BYTES, NULL, NULL)), launch(second, poke, 1, 1, &gate, &event);
        clSetUserEventStatus(gate, -1), clWaitForEvents(1, &event);
        launch(queue, poke, 1, NO_EVENTS), clFinish(queue);
        {OVERFLOW}"
    ));
    for driver in ["pocl", "rusticl"] {
        let machine = Machine::with(driver);
        machine.checked(&["--json=out.json", "--disable=event-failed"], &program).ok();
        let findings = machine.findings("out.json");
        assert!(
            matches!(&findings[..], [one] if one["place"]["line"] == 4),
            "{driver}: {findings:#?}"
        );
    }
}
