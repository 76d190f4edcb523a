//! The tests of the API itself, which build few kernels.

use super::compare::same_under_each_tool;
use super::{piglit, pyopencl};

fn pyopencls_wrapper(driver: &str, floor: usize) {
    let files = ["wrapper", "enqueue_copy", "arrays_in_structs"];
    same_under_each_tool(driver, floor, |rig| pyopencl::verdicts(rig, &files, &[]));
}

fn piglits_api_and_custom(driver: &str, floor: usize) {
    let mut tests = piglit::programs("cl-api-");
    tests.extend(piglit::programs("cl-custom-"));
    // On rusticl this one fails, and crashes or not from run to run, with no tool.
    tests.retain(|test| driver != "rusticl" || test.name != "cl-api-create-program-with-binary");
    same_under_each_tool(driver, floor, |rig| piglit::verdicts(rig, &tests));
}

#[test]
#[ignore = "needs pyopencl's tests; run by `cargo xtask test --all`"]
fn pyopencls_wrapper_on_pocl() {
    pyopencls_wrapper("pocl", 45);
}

#[test]
#[ignore = "needs pyopencl's tests; run by `cargo xtask test --all`"]
fn pyopencls_wrapper_on_rusticl() {
    pyopencls_wrapper("rusticl", 41);
}

#[test]
#[ignore = "needs piglit; run by `cargo xtask test --all`"]
fn piglits_api_and_custom_on_pocl() {
    piglits_api_and_custom("pocl", 81);
}

#[test]
#[ignore = "needs piglit; run by `cargo xtask test --all`"]
fn piglits_api_and_custom_on_rusticl() {
    piglits_api_and_custom("rusticl", 79);
}
