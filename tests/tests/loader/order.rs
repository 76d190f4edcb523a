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
