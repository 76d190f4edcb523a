//! Each kind of mistake is found once, at its line.

use std::collections::BTreeSet;

use super::{Kernels, PARAMETERS};
use crate::support::{Machine, scene};

const MISTAKES: &str = include_str!("mistakes.cl");
const PAST: &str = "f[id] = a[id + bad];";

/// The line, the kernel, the rule and the words of each.
fn cases() -> impl Iterator<Item = (usize, &'static str, &'static str, &'static str)> {
    MISTAKES.lines().zip(1..).filter_map(|(text, line)| {
        let (kernel, rest) = text.split_once("// ")?.1.split_once(' ')?;
        let (rule, words) = rest.split_once(": ")?;
        Some((line, kernel, rule, words))
    })
}

/// Those that the tests of this file break.
pub(crate) fn rules_with_cases() -> BTreeSet<String> {
    cases().map(|case| case.2).chain(WARNINGS.map(|case| case.0)).map(Into::into).collect()
}

fn each_is_found(machine: &Machine, clang: &str) {
    // Without its comments, which a finding would repeat.
    let lines = MISTAKES.lines().map(|line| line.split("//").next().unwrap());
    let kernels = Kernels::new(machine, &Vec::from_iter(lines).join("\n"));
    kernels.assert_unchanged();
    let (checked, findings) =
        (kernels.check(&[], 1).env("CLMUX_CLANG", clang).ok(), kernels.findings());
    for (line, kernel, rule, words) in cases() {
        let own = Vec::from_iter(findings.iter().filter(|it| it["kernel"]["name"] == kernel));
        let places = own.first().and_then(|finding| finding["in_kernel"].as_array());
        let is_placed =
            places.is_some_and(|places| places.iter().any(|place| place["line"] == line));
        assert!(own.len() == 1 && own[0]["rule"] == rule && is_placed, "{kernel}: {checked}");
        let text = checked.stderr.split("error[").find(|it| it.contains(&format!("]: {kernel} ")));
        let has = |words| text.unwrap().contains(words);
        assert!(words.split('…').all(has) && has("launched at run ("), "{kernel}: {checked}");
    }
    assert_eq!(findings.len(), cases().count(), "{checked}");
}

#[test]
fn on_pocl() {
    each_is_found(&Machine::with("pocl"), "");
}

#[test]
fn on_rusticl_with_debians_default_clang() {
    each_is_found(&Machine::with("rusticl"), "clang");
}

#[test]
#[ignore = "needs conda-forge's clang, PoCL and Intel's CPU runtime; run by `cargo xtask test --all`"]
fn on_newer_drivers_with_the_newest_clang() {
    let clang = clmux_tests::machine::target_dir().join("clients/clang/bin/clang-23");
    for driver in ["pocl", "intel"] {
        each_is_found(&Machine::with_client(driver), clang.to_str().unwrap());
    }
}

#[test]
fn in_any_memory_and_however_the_kernel_was_made() {
    let machine = Machine::with("pocl");
    for way in ["sub-buffer", "host", "svm", "unordered", "linked", "reloaded", "cloned"] {
        let kernels = Kernels { way, ..Kernels::with_body(&machine, "a[id + bad] = id;") };
        kernels.assert_unchanged();
        kernels
            .check(&[], 1)
            .ok()
            .logs(&["k writes 4 bytes just past the end of `a`, which has 256 bytes"]);
        assert_eq!(kernels.rules(), ["kernel-out-of-bounds"], "{way}");
    }
}

#[test]
fn a_header_is_named_with_its_own_line_however_it_was_saved() {
    let machine = Machine::with("pocl");
    machine.sandbox.write(
        "more/get.h",
        "\u{feff}// é\r\n\r\nint get(global int *p, int i) {\r\n\treturn p[ i ];\r\n}",
    );
    let source =
        format!("#include \"get.h\"\r\nkernel void k{PARAMETERS} {{ f[0] = get(a, 63 + bad); }}");
    let options = format!("-I {}", machine.sandbox.path("more").display());
    let checked =
        Kernels { options: &options, ..Kernels::new(&machine, &source) }.check(&[], 1).ok();
    assert!(
        checked.stderr.contains("/more/get.h:\n      return p[ i ];\n             ^^^^^^\n"),
        "{checked}"
    );
    checked.logs(&["at line 4 of /"]);
}

/// The rule, the build's options, a body that breaks it, and the body with the advice applied.
const WARNINGS: [(&str, &str, &str, &str); 4] = [
    (
        "kernel-unset-variable",
        "",
        "int sum; sum += a[id]; f[id] = sum;",
        "int sum = 0; sum += a[id]; f[id] = sum;",
    ),
    ("kernel-unset-sum", "", "fresh[id] += a[id];", "fresh[id] &= 0, a[id] += 1;"),
    ("kernel-nan-test", "-cl-finite-math-only", "a[id] = isnan(f[id]);", "a[id] = f[id] > 0;"),
    ("kernel-nan", "", "f[id] *= 1e8f;", "f[id] *= 2;"),
];

#[test]
fn each_warning_comes_for_its_mistake_alone() {
    let machine = Machine::with("pocl");
    for (rule, options, wrong, right) in WARNINGS {
        for (body, expected) in [(wrong, &[rule][..]), (right, &[])] {
            let kernels = Kernels { options, ..Kernels::with_body(&machine, body) };
            let checked = kernels.check(&["--nan", "--error-exitcode=9"], 0).ok();
            assert_eq!(kernels.rules(), expected, "{checked}");
        }
    }
}

#[test]
fn only_the_first_launch_that_stores_a_nan_is_named_and_only_on_request() {
    let machine = Machine::with("pocl");
    let kernels = Kernels::with_body(&machine, "a[id] = 0x7fc00000;\n f[id] *= 1e15f;");
    kernels.assert_unchanged();
    let checked = kernels.check(&["--nan"], 0).ok();
    checked.logs(&["k stores an infinity, in its launch number 3"]).logs(&["at line 2 of"]);
    assert_eq!(kernels.rules(), ["kernel-nan"]);
}

#[test]
fn a_nan_is_found_in_one_lane_of_a_vstore_and_of_a_pixel() {
    let machine = Machine::with("pocl");
    for store in ["vstore4(value, 0, f)", "write_imagef(picture, (int2)0, value)"] {
        let program = scene(&format!(
            r#"program = program_from("kernel void k(global float *f, write_only image2d_t picture, float x) {{\n"
                "float4 value = (float4)(1, 2, x / x, 4);\n {store}; }}");
            clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
            cl_kernel kernel = clCreateKernel(program, "k", NULL);
            set(kernel, 0, a), set(kernel, 1, clCreateImage(context, 0, &(cl_image_format){{CL_RGBA, CL_FLOAT}}, PLANE(), NULL, NULL));
            for (float x = 1; x >= 0; x--) set(kernel, 2, x), launch(queue, kernel, 1, NO_EVENTS), clFinish(queue)"#
        ));
        let checked = machine.checked(&["--nan"], &program).ok();
        checked.logs(&["k stores a NaN, in its launch number 2"]).logs(&["at line 3 of"]);
    }
}

#[test]
fn a_rule_can_be_disabled_or_suppressed() {
    let machine = Machine::with("pocl");
    let kernels = Kernels::with_body(&machine, PAST);
    assert_eq!(kernels.check(&["--error-exitcode=9"], 1).finish().status.code(), Some(9));
    kernels.check(&["--error-exitcode=9", "--disable=kernel-out-of-bounds"], 1).ok();
    let file = machine.sandbox.write("known", "kernel-out-of-bounds kernel=k");
    let suppressed =
        kernels.check(&["--error-exitcode=9", "--suppressions", file.to_str().unwrap()], 1);
    suppressed.ok().logs(&["suppressed by"]);
}

#[test]
fn an_index_that_is_worked_out_from_numbers_is_still_found_outside() {
    let machine = Machine::with("pocl");
    for index in ["(1 + 128 - (2)) % 9 + 7", "3 * 3", "(3 - 4) % 8", "17 / 2 & 15"] {
        let body = format!("int own[8] = {{0}}; own[id % 8] = 1; if (bad) a[id] = own[{index}];");
        let kernels = Kernels::with_body(&machine, &body);
        kernels.check(&[], 1).ok().logs(&["error[kernel-out-of-bounds]", "`own`"]);
    }
}
