//! A correct kernel gets the same results, and no finding.

use super::Kernels;
use crate::support::Machine;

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
    let files = std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let [saved] =
        &Vec::from_iter(files.filter(|it| it.extension().is_some_and(|it| it == "cl")))[..]
    else {
        panic!("the folder has other sources than the program's")
    };
    std::fs::write(saved, std::fs::read_to_string(saved).unwrap().replace("= N", "= 2")).unwrap();
    let edited = saving.ok();
    assert_eq!(edited.logs(&["launches were checked inside"]).lines()[0], two.lines()[0]);
}
