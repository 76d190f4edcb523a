//! Where drivers and layers are found.

use std::path::Path;

use clmux_tests::{Run, driver, layer, library, program, wine};

use crate::{VENDORS, Windows, text};

pub(crate) const ADAPTER: &str = "{4D36E968-E325-11CE-BFC1-08002BE10318}";
const COMPONENT: &str = "{5C4C3332-344D-483C-8739-259E934C9CC8}";
const NETWORK_CARD: &str = "{4D36E972-E325-11CE-BFC1-08002BE10318}";

impl Windows {
    /// A device of `c/fake_cfgmgr32.c`, whose driver is the DLL `name`. Returns its key.
    pub(crate) fn device(&self, number: u32, class: &str, name: &str) -> String {
        let key = format!(r"HKLM\SOFTWARE\Devices\{number}");
        self.set(&key, "Class", "SZ", class);
        self.set(&key, "OpenCLDriverName", "MULTI_SZ", self.dll(name));
        key
    }
}

#[test]
fn a_value_of_the_vendors_key_counts_only_with_a_dword_of_0() {
    let windows = Windows::new();
    for (name, kind, data) in [
        ("a", "DWORD", "0"),
        ("off", "DWORD", "1"),
        ("p", "SZ", "a long text that is no number"),
        ("q", "BINARY", "00000000"),
        ("z", "DWORD", "0"),
    ] {
        windows.set(VENDORS, windows.dll(name), kind, data);
    }
    windows.set(
        &VENDORS.replace("Khronos", r"Wow6432Node\Khronos"),
        windows.dll("w"),
        "DWORD",
        "0",
    );
    let outcome = windows.list().logging("info").prints(&["a", "z"]);
    outcome.logs(&["searched", VENDORS, "5 found"]).logs(&["off.dll", "switched off"]);
    assert!(outcome.warnings().is_empty());
}

#[test]
fn a_value_that_an_uninstaller_left_is_named_and_a_bare_name_is_found_in_system32() {
    let windows = Windows::new();
    windows.put(wine::on_c("windows/system32/planted.dll"), &driver("system"));
    windows.set(VENDORS, windows.path("gone.dll"), "DWORD", "0");
    windows.set(VENDORS, "planted.dll", "DWORD", "0");
    let outcome = windows.list().logging("warn").prints(&["system"]);
    outcome.warns_once(&["gone.dll", VENDORS, "not found"]);
}

#[test]
fn the_sources_go_in_order_and_the_vendors_variable_replaces_the_systems() {
    let windows = Windows::new();
    windows.point("config/OpenCL/vendors/u.icd", windows.dll("user"));
    windows.point(wine::on_c("Program Files/OpenCL/vendors/m.icd"), windows.dll("machine"));
    windows.device(1, COMPONENT, "component");
    windows.device(2, ADAPTER, "adapter");
    windows.set(VENDORS, windows.dll("key"), "DWORD", "0");
    windows.put(wine::on_c("windows/system32/libGLESv2.dll"), &driver("angle").with("ANGLE"));
    let run = windows.list_on_fake_system().without("OPENCL_VENDOR_PATH");
    let run = run.env_list("OCL_ICD_FILENAMES", [windows.dll("y"), windows.dll("x")]);
    run.clone().prints(&["y", "x", "user", "machine", "adapter", "component", "key", "angle"]);

    run.env("OCL_ICD_VENDORS", windows.dll("only")).prints(&["y", "x", "only"]);
}

#[test]
fn the_backing_library_beside_the_loader_beats_the_systems_unless_it_has_no_table() {
    let windows = Windows::new();
    windows.put(wine::on_c("windows/system32/libGLESv2.dll"), &driver("system").with("ANGLE"));
    windows.put("prefix/bin/libGLESv2.dll", &driver("beside").with("ANGLE"));
    windows.list().prints(&["beside"]);
    windows.put("prefix/bin/libGLESv2.dll", &library("int ordinary;"));
    windows.list().prints(&["system"]);
}

#[test]
fn only_present_adapters_and_components_give_drivers_and_each_driver_counts_once() {
    let windows = Windows::new();
    let first = windows.device(1, ADAPTER, "a");
    windows.set(&first, "OpenCLDriverNameWow", "MULTI_SZ", windows.dll("wow"));
    windows.device(2, ADAPTER, "a");
    windows.set(VENDORS, text(windows.dll("a")).to_uppercase(), "DWORD", "0");
    windows.device(3, NETWORK_CARD, "network");
    windows.set(&windows.device(4, ADAPTER, "absent"), "Absent", "DWORD", "1");
    windows.set(r"HKLM\SOFTWARE\Devices\5", "Class", "SZ", ADAPTER);
    let single = windows.device(6, COMPONENT, "list");
    windows.set(&single, "OpenCLDriverName", "SZ", windows.dll("single"));
    let outcome = windows.list_on_fake_system().logging("info").prints(&["a", "single"]);
    assert!(outcome.logs(&["took", r"OpenCLDriverName of PCI\1"]).warnings().is_empty());
}

#[test]
fn the_driver_of_a_device_that_awaits_a_restart_is_not_loaded() {
    let windows = Windows::new();
    windows.set(&windows.device(1, ADAPTER, "running"), "Status", "DWORD", "0x100");
    windows.set(&windows.device(2, COMPONENT, "child"), "Parent", "DWORD", "1");
    let stopped = windows.device(3, ADAPTER, "stopped");
    windows.set(&stopped, "Status", "DWORD", "0x400");
    windows.set(&stopped, "Problem", "DWORD", "14");
    windows.device(4, ADAPTER, "healthy");
    let outcome = windows.list_on_fake_system().logging("warn").prints(&["healthy"]);
    for name in ["running.dll", "child.dll", "stopped.dll"] {
        outcome.logs(&[name, "remedy: restart"]);
    }
}

#[test]
fn layers_of_the_registry_go_by_their_numbers_beneath_those_of_the_variable_unless_a_folder_is_named()
 {
    let windows = Windows::new();
    let dll = |name| windows.put(format!("{name}.dll"), &layer(name).with("OLD_ONLY"));
    for (name, kind, data) in [("a", "DWORD", "20"), ("b", "DWORD", "3"), ("c", "SZ", "1")] {
        windows.set(&VENDORS.replace("Vendors", "Layers"), dll(name), kind, data);
    }
    let run = windows.main("clUnloadCompiler(); platform_count()").env("OPENCL_LAYERS", dll("v"));
    let who_sees = |run: Run| -> String {
        run.ok().stdout.lines().filter_map(|line| Some(line.split_once(" sees")?.0)).collect()
    };
    assert_eq!(who_sees(run.clone().without("OPENCL_LAYER_PATH")), "vab");
    assert_eq!(who_sees(run), "v");
}

#[test]
fn the_backing_library_is_looked_for_nowhere_else() {
    let windows = Windows::new();
    let trap = driver("trap").with("ANGLE");
    for folder in ["", "app", "on-path"] {
        windows.put(Path::new(folder).join("libGLESv2.dll"), &trap);
    }
    // Programs built on Chromium have one of their own loaded.
    let source = r#"int main(void) { REQUIRE(LoadLibraryA("libGLESv2.dll")); print_platforms(); }"#;
    let path = [windows.path("on-path"), windows.path("prefix/bin")];
    let run = windows.command(windows.put("app/a.exe", &program(source)));
    assert_eq!(
        run.env_list("LD_LIBRARY_PATH", path).logging("warn").prints(&[]).warnings(),
        [""; 0]
    );
}
