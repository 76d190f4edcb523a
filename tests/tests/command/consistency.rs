//! What must hold of every report of the doctor's: no line contradicts another.

use serde_json::Value;

fn items(list: &Value) -> impl Iterator<Item = &Value> + Clone {
    list.as_array().unwrap().iter()
}

fn devices_of(driver: &Value) -> impl Iterator<Item = &Value> + Clone {
    items(&driver["platforms"]).flat_map(|platform| items(&platform["devices"]))
}

fn has_result(device: &Value, result: &str) -> bool {
    device["kernel"]["result"] == result
}

#[track_caller]
pub(crate) fn require(report: &Value) {
    let findings = Vec::from_iter(items(&report["findings"]));
    for (index, finding) in findings.iter().enumerate() {
        assert!(!findings[..index].contains(finding), "said twice: {finding:#}");
        assert!(has_evidence(finding, report), "{finding:#}\nis at odds with {report:#}");
    }
    for driver in items(&report["drivers"]) {
        let is_told = |code: &str| {
            findings.iter().any(|it| it["code"] == code && it["driver"] == driver["name"])
        };
        let has_failed = devices_of(driver).any(|device| has_result(device, "failed"));
        assert!(driver["refusal"]["fault"] != true || is_told("driver_refused"), "{report:#}");
        assert!(!has_failed || is_told("kernel_failed"), "{report:#}");
    }
    for shown in items(&report["order"]) {
        let mut used = items(&report["drivers"]).filter(|it| it["refusal"].is_null());
        assert!(used.any(|driver| driver["name"] == shown["driver"]), "{report:#}");
    }
    let has_fault = findings.iter().any(|finding| finding["severity"] == "fault");
    assert!(report["ok"] == true || has_fault, "a failure with no fault: {report:#}");
}

/// Whether the report's facts bear the finding out.
fn has_evidence(finding: &Value, report: &Value) -> bool {
    let (code, cause) = (finding["code"].as_str().unwrap(), finding["cause"].as_str().unwrap());
    let drivers = items(&report["drivers"]);
    let devices = || drivers.clone().flat_map(devices_of);
    let own = || drivers.clone().filter(|driver| driver["name"] == finding["driver"]);
    let is_used = |it: &Value| it["refusal"].is_null() || it["refusal"]["code"] == "no_platforms";
    let is_empty = own().any(is_used) && own().flat_map(devices_of).count() == 0;
    let some_ran = devices().any(|device| has_result(device, "ran"));
    let missed = items(&report["gpus"]).filter(|gpu| gpu["offered"] == false).count();
    let names_offered = devices().filter_map(|it| it["pci"].as_str()).any(|it| cause.contains(it));
    match code {
        "driver_refused" => own().any(|it| {
            it["refusal"]["fault"] == true || items(&it["refused_platforms"]).count() > 0
        }),
        "kernel_failed" => {
            let disables = finding["command"].as_str().is_some_and(|it| it.contains(" disable "));
            own().flat_map(devices_of).any(|it| has_result(it, "failed")) && (some_ran || !disables)
        }
        "cache_unwritable" | "library_not_opened" => is_empty,
        "devices_hidden" => own().any(is_used) && (is_empty || finding["severity"] == "note"),
        "rusticl_not_enabled" => is_empty || own().any(is_used) && missed > 0,
        "gpu_not_offered" => missed > 0 && !names_offered,
        "no_permission" => missed > 0 || devices().all(|device| device["type"] != "gpu"),
        "no_vendor_file" => !own().any(is_used),
        "no_driver" => drivers.count() == 0,
        "no_device" => devices().count() == 0,
        "all_left_out" => !some_ran,
        "clash" => items(&report["clashes"]).count() > 0,
        "refused_in_program" => {
            let loads_outside = own().any(is_used);
            !(loads_outside && cause.contains("no copy"))
        }
        _ => true,
    }
}
