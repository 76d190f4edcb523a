//! The order of platforms.

use clmux_tests::{Sandbox, driver};

#[test]
fn most_gpus_go_first_then_cpus_then_devices_then_the_order_found() {
    let sandbox = Sandbox::new();
    let found = [
        ("a", ""),
        ("b", "b"),
        ("c", "aa"),
        ("d", "c"),
        ("e", "c"),
        ("f", "cc"),
        ("g", "g"),
        ("h", "gg"),
    ];
    for (name, devices) in found {
        sandbox.install(name, &driver(name).text("DEVICES", devices));
    }
    sandbox.list().prints(&["h", "g", "f", "d", "e", "c", "b", "a"]);
    sandbox
        .list()
        .env("OCL_ICD_PLATFORM_SORT", "nonsense")
        .prints(&["h", "g", "f", "d", "e", "c", "b", "a"]);
    sandbox.list().env("OCL_ICD_PLATFORM_SORT", "none").prints(&found.map(|(name, _)| name));
}

#[test]
fn a_single_platform_is_not_asked_for_its_devices() {
    let sandbox = Sandbox::new();
    sandbox.install("only", &driver("only").with("ON_LIST_DEVICES=abort()"));
    sandbox.main(r#"SAY("%s", platform_name(NULL))"#).prints(&["only"]);
}

#[test]
fn drivers_are_asked_for_their_devices_only_once_the_order_is_needed() {
    let sandbox = Sandbox::new();
    let telling = |name| {
        driver(name).with(r#"ON_LIST_DEVICES=static int told; if (!told++) SAY(NAME " wakes")"#)
    };
    sandbox.install("a", &telling("a"));
    sandbox.install("b", &telling("b").text("DEVICES", "g").text("SUFFIX", "B"));
    let body = r#"REQUIRE(clGetExtensionFunctionAddress("clGetKernelSubGroupInfoKHR") && clGetExtensionFunctionAddress("clWhoseB"));
        REQUIRE(!clGetExtensionFunctionAddress("clNothingB"));
        SAY("%u", platform_count());
        SAY("%s", platform_name(NULL))"#;
    sandbox.main(body).prints(&["2", "a wakes", "b wakes", "b"]);
}

#[test]
fn a_name_that_two_drivers_answer_goes_to_the_first_in_order() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &driver("a"));
    sandbox.install("b", &driver("b").text("DEVICES", "g"));
    let body = r#"const char *(CL_API_CALL *whose)(void) = clGetExtensionFunctionAddress("clWhoseFAKE"); SAY("%s", whose())"#;
    sandbox.main(body).prints(&["b"]);
    sandbox.main(body).env("CLMUX_DEVICES", "cpu").prints(&["a"]);
}
