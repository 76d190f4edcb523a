//! The script's line on each version of CPython, whose structures differ.

use clmux_tests::python::assert_lines_are_pythons;

use crate::stage::installed;

#[test]
#[ignore = "needs conda-forge's Pythons; run by `cargo xtask test --clients`"]
fn from_3_9_to_3_14() {
    for minor in 9..=14 {
        assert_lines_are_pythons(installed(&format!("python-3.{minor}")).join("bin/python"));
    }
}
