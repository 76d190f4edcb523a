//! `clmux doctor`.

use clmux_tests::{Run, computing, driver, layer};
use serde_json::{Value, json};

use crate::{VENDORS, Windows, text};

fn doctor(windows: &Windows) -> Run {
    windows.clmux(&["doctor", "--json"])
}

#[track_caller]
fn report(run: Run) -> Value {
    let outcome = run.finish();
    let report: Value =
        serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{outcome}"));
    assert_eq!(outcome.status.success(), report["ok"] == true, "{outcome}");
    report
}

/// One field of each item of a list.
fn column(list: &Value, pointer: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item.pointer(pointer).cloned()).collect()
}

#[test]
fn it_tries_the_registrys_drivers_and_layers_and_outlives_the_bad_ones() {
    let windows = Windows::new();
    // A runtime that starts in a DLL asks this, and would wait for a pending read to end.
    let curious = computing("good").with("ON_LOAD=GetFileType(GetStdHandle(STD_INPUT_HANDLE))");
    let crashing = driver("crash").with("ON_LIST_PLATFORMS=*(volatile int *)8 = 1");
    windows.set(VENDORS, windows.put("crash.dll", &crashing), "DWORD", "0");
    windows.set(VENDORS, windows.put("good.dll", &curious), "DWORD", "0");
    for (name, dll) in [("l", layer("l")), ("m", layer("m").with("ON_INIT=abort()"))] {
        let dll = windows.put(format!("{name}.dll"), &dll);
        windows.set(&VENDORS.replace("Vendors", "Layers"), dll, "DWORD", "0");
    }
    let report = report(doctor(&windows).without("OPENCL_LAYER_PATH"));
    assert_eq!(report["ok"], true, "{report:#}");
    assert_eq!(column(&report["drivers"], "/source"), json!([VENDORS, VENDORS]));
    assert_eq!(column(&report["drivers"], "/refusal/code"), json!(["died", null]));
    assert_eq!(column(&report["layers"], "/refusal/code"), json!([null, "died"]));
    let commands = column(&report["findings"], "/command");
    assert_eq!(commands, json!(["clmux disable crash", null]));
}

#[test]
#[cfg_attr(win32, ignore = "the host's PoCL is 64-bit")]
fn it_runs_its_kernel_on_pocl_and_sees_that_programs_get_the_loader_in_system32() {
    let windows = Windows::new();
    let report = report(windows.on_pocl(doctor(&windows)).env("CLMUX_DRIVERS", "opencl"));
    assert_eq!(report["ok"], true, "{report:#}");
    assert_eq!(report["order"][0]["platform"], "Portable Computing Language");
    assert_eq!(column(&report["findings"], "/code"), json!(["other_loader"]));
    let in_use = report["loaders"][0]["path"].as_str().unwrap().to_lowercase();
    assert_eq!(in_use, r"c:\windows\system32\opencl.dll");
}

#[test]
fn the_loader_beside_the_command_is_not_taken_for_the_one_that_programs_get() {
    let windows = Windows::new();
    let report = report(doctor(&windows).without("LD_LIBRARY_PATH"));
    assert_eq!(column(&report["findings"], "/code"), json!(["no_driver", "no_loader"]));
    let own = text(windows.path("prefix/bin/clmux"));
    assert_eq!(report["findings"][1]["command"], format!("& {own} run -- clinfo"));
}

#[test]
fn a_known_driver_that_nothing_names_gets_a_line_for_powershell() {
    let windows = Windows::new();
    let name = if cfg!(win32) { "intelocl32" } else { "intelocl64" };
    windows.put(format!("Bob's SDK/{name}.dll"), &computing("intel"));
    let path = [windows.path("prefix/bin"), windows.path("Bob's SDK")];
    let run = doctor(&windows).without("OPENCL_VENDOR_PATH").env_list("LD_LIBRARY_PATH", path);
    let quoted = text(windows.path(format!("Bob''s SDK/{name}.dll")));
    let line = format!("clmux register --name {name} '{quoted}'");
    assert_eq!(column(&report(run)["findings"], "/command"), json!([line]));
}
