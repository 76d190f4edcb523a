//! The tests that build many kernels.

use super::compare::same_under_each_tool;
use super::{piglit, pyopencl};

const ARRAYS: &[&str] = &["array", "clmath", "clrandom"];

/// Its four cases are too slow on rusticl 22.3 to be run eight times.
const SLOW_ON_RUSTICL: &[&str] = &["test_algorithm.py::test_scan["];

fn pyopencls(files: &[&str], left_out: &[&str], driver: &str, floor: usize) {
    same_under_each_tool(driver, floor, |rig| pyopencl::verdicts(rig, files, left_out));
}

/// All 660 would take hours, and those of one folder differ mostly in a type or a function. So
/// this takes every 6th of those that were written out, and every 40th of the generated ones.
fn piglits_programs(driver: &str, floor: usize) {
    let mut tests = piglit::programs("cl-program-");
    tests.extend(piglit::files("tests/cl/program", 6));
    tests.extend(piglit::files("generated_tests/cl", 40));
    same_under_each_tool(driver, floor, |rig| piglit::verdicts(rig, &tests));
}

#[test]
#[ignore = "takes minutes; run by `cargo xtask test --clients`"]
fn piglits_programs_on_pocl() {
    piglits_programs("pocl", 415);
}

#[test]
#[ignore = "takes minutes; run by `cargo xtask test --clients`"]
fn piglits_programs_on_rusticl() {
    piglits_programs("rusticl", 370);
}

#[test]
#[ignore = "takes minutes; run by `cargo xtask test --clients`"]
fn pyopencls_algorithms_on_pocl() {
    pyopencls(&["algorithm"], &[], "pocl", 48);
}

#[test]
#[ignore = "takes minutes; run by `cargo xtask test --clients`"]
fn pyopencls_algorithms_on_rusticl() {
    pyopencls(&["algorithm"], SLOW_ON_RUSTICL, "rusticl", 31);
}

#[test]
#[ignore = "takes minutes; run by `cargo xtask test --clients`"]
fn pyopencls_arrays_on_pocl() {
    pyopencls(ARRAYS, &[], "pocl", 150);
}

#[test]
#[ignore = "takes minutes; run by `cargo xtask test --clients`"]
fn pyopencls_arrays_on_rusticl() {
    pyopencls(ARRAYS, &[], "rusticl", 125);
}
