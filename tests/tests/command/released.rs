//! What users stored, and what programs read, as the first release had it.

use clmux_tests::machine::root;
use clmux_tests::{Sandbox, driver, layer};
use serde_json::Value;

use crate::support::{clmux, computing};

fn sample(name: &str) -> String {
    std::fs::read_to_string(root().join("tests/data/released").join(name)).unwrap()
}

/// The machine on which the samples of JSON were made.
fn machine() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.install("first", &computing("first").text("DEVICES", "gc"));
    sandbox.install("off", &driver("off"));
    sandbox.put("vendors/lib/libsecond.so", &computing("second"));
    sandbox.write("vendors/second.icd", sample("second.icd"));
    sandbox.point("vendors/gone.icd", "libgone.so");
    sandbox.point("layers/l.lay", layer("l").path());
    sandbox.write("config/OpenCL/clmux.toml", sample("clmux.toml"));
    sandbox
}

/// Requires each field of `old`, with a value of the same type, or the same value if it is a code.
#[track_caller]
fn still_has(old: &Value, new: &Value, path: &str) {
    const CODES: [&str; 8] =
        ["version", "code", "state", "severity", "result", "type", "role", "ok"];
    match old {
        Value::Object(fields) => {
            for (name, value) in fields {
                let now = new.get(name).unwrap_or_else(|| panic!("{path}/{name} is gone"));
                assert!(
                    !CODES.contains(&&**name) || path.contains("loaders") || value == now,
                    "{path}/{name}"
                );
                still_has(value, now, &format!("{path}/{name}"));
            }
        }
        Value::Array(items) => {
            items
                .iter()
                .enumerate()
                .for_each(|(at, item)| still_has(item, &new[at], &format!("{path}/{at}")));
        }
        _ => assert_eq!(std::mem::discriminant(old), std::mem::discriminant(new), "{path}"),
    }
}

#[test]
fn the_settings_and_vendor_files_are_read_whole() {
    let sandbox = machine();
    let outcome = sandbox.list().without("OPENCL_LAYER_PATH").prints(&["second", "first"]);
    assert_eq!(outcome.stderr, "");
    let log = std::fs::read_to_string(sandbox.path("config/OpenCL/opencl.log")).unwrap();
    assert!(log.lines().count() == 1 && log.contains("gone.icd"), "{log}");
}

#[test]
fn the_json_of_doctor_and_list_has_all_that_it_had() {
    let sandbox = machine();
    for command in ["doctor", "list"] {
        let now = serde_json::from_str(&clmux(&sandbox, &[command, "--json"]).ok().stdout).unwrap();
        still_has(
            &serde_json::from_str(&sample(&format!("{command}.json"))).unwrap(),
            &now,
            command,
        );
    }
}
