//! The drivers that only the graphics kernel or an app package tells of, and their order.
//! `fake_system.c` stands in for the system.

use std::fs;

use clmux_tests::{Run, driver};

use crate::registry::ADAPTER;
use crate::{VENDORS, Windows, text};

const DXGI: &str = "DXGI is loaded";

impl Windows {
    /// An item of `FAKE_ADAPTERS`, with a value of this type that names a GPU's driver on the host.
    fn adapter(&self, kind: char, name: &str) -> String {
        let dll = self.put(format!("drivers/{name}.dll"), &driver(name).text("DEVICES", "g"));
        format!("{kind}{}", text(dll).replace("Z:", "H:"))
    }

    fn with_adapters(&self, adapters: &[String]) -> Run {
        // The level hides Wine, under which the kernel is not asked.
        let run = self.list_on_fake_system().env("FAKE_INTEGRITY", "0x2000");
        run.env("FAKE_ADAPTERS", adapters.join(";"))
    }

    /// The compatibility pack, with a driver for each architecture, behind a package that has none.
    fn with_pack(&self, run: Run, devices: &str) -> Run {
        for folder in ["x64", "x86"] {
            let on12 = driver(&format!("on12-{folder}")).text("DEVICES", devices);
            self.put(format!("pack/{folder}/OpenCLOn12.dll"), &on12);
        }
        run.env_list("FAKE_PACKAGES", [self.path("resources"), self.path("pack")])
    }
}

const ON12: &str = if cfg!(win32) { "on12-x86" } else { "on12-x64" };

#[test]
fn a_paravirtualised_gpu_is_found_by_its_translated_path_whatever_the_values_type() {
    let windows = Windows::new();
    for kind in ['s', 'm'] {
        let run = windows.with_adapters(&["-".into(), windows.adapter(kind, "host")]);
        let outcome = run.logging("info").prints(&["host"]);
        assert!(outcome.logs(&["took", "host.dll", "graphics kernel"]).warnings().is_empty());
    }
}

#[test]
fn drivers_go_as_dxgi_lists_their_adapters() {
    let windows = Windows::new();
    let adapters = ["integrated", "discrete", "compute"].map(|name| windows.adapter('s', name));
    // The configuration manager has the same drivers, in an order that must not count.
    for (number, name) in [(1, "integrated"), (2, "discrete")] {
        let key = format!(r"HKLM\SOFTWARE\Devices\{number}");
        windows.set(&key, "Class", "SZ", ADAPTER);
        windows.set(&key, "OpenCLDriverName", "SZ", windows.path(format!("drivers/{name}.dll")));
    }
    let run = windows.with_adapters(&adapters).logging("warn");
    let ordered = |order| run.clone().env("FAKE_DXGI", order);
    assert_eq!(ordered("10").prints(&[DXGI, "discrete", "integrated", "compute"]).stderr, "");
    ordered("01").prints(&[DXGI, "integrated", "discrete", "compute"]);
    // DXGI also lists a software adapter, which has no driver.
    ordered("92").prints(&[DXGI, "compute", "integrated", "discrete"]);
    run.prints(&[DXGI, "integrated", "discrete", "compute"]);
}

#[test]
fn dxgi_is_not_loaded_unless_adapters_have_different_drivers() {
    let windows = Windows::new();
    let only = windows.adapter('s', "only");
    let run = windows.with_adapters(&[only.clone(), "-".into(), only]).env("FAKE_DXGI", "210");
    run.clone().prints(&["only"]);
    windows.set(VENDORS, windows.dll("cpu"), "DWORD", "0");
    run.prints(&["only", "cpu"]);
}

#[test]
fn under_wine_the_window_system_is_not_loaded() {
    let windows = Windows::new();
    windows.set(VENDORS, windows.dll("cpu"), "DWORD", "0");
    windows.main(r#"print_platforms(); REQUIRE(!GetModuleHandleA("gdi32.dll"))"#).prints(&["cpu"]);
}

#[test]
fn the_kernel_does_not_bring_back_the_driver_of_a_device_that_awaits_a_restart() {
    let windows = Windows::new();
    windows.set(&windows.device(1, ADAPTER, "new"), "Status", "DWORD", "0x100");
    let run = windows.with_adapters(&[windows.adapter('s', "new")]).logging("warn");
    run.prints(&[]).warns_once(&["new.dll", "remedy: restart"]);
}

#[test]
fn the_compatibility_pack_comes_after_the_adapters_and_before_the_vendors_key() {
    let windows = Windows::new();
    let run = windows.with_pack(windows.list_on_fake_system(), "c");
    run.clone().logging("info").prints(&[ON12]).logs(&["took", "Microsoft.D3DMappingLayers"]);
    run.clone().env("CLMUX_DRIVERS", "!OpenCLOn12").prints(&[]);
    windows.device(1, ADAPTER, "adapter");
    windows.set(VENDORS, windows.dll("key"), "DWORD", "0");
    run.prints(&["adapter", ON12, "key"]);
}

#[test]
#[cfg_attr(not(win32), ignore = "it is about 32-bit programs")]
fn a_32_bit_program_on_64_bit_windows_reads_values_of_its_own() {
    let windows = Windows::new();
    let key = windows.device(1, ADAPTER, "for-64-bit");
    windows.set(&key, "OpenCLDriverNameWow", "MULTI_SZ", windows.dll("wow"));
    let run = windows.with_adapters(&[windows.adapter('s', "kernel")]);
    run.env("FAKE_WOW", "1").prints(&["kernel", "wow"]);
}

#[test]
#[cfg_attr(win32, ignore = "no 32-bit program can load an Arm64X file")]
fn on_an_arm_machine_the_system_decides_whether_an_arm_file_has_code_for_x64() {
    let windows = Windows::new();
    let mut arm = fs::read(driver("arm").path()).unwrap();
    let machine = usize::from(arm[0x3C]) + 4;
    arm[machine..machine + 2].copy_from_slice(&0xAA64_u16.to_le_bytes());
    windows.set(VENDORS, windows.write("hybrid.dll", &arm), "DWORD", "0");
    windows.put("hybrid.dll.x64", &driver("hybrid"));
    let run = windows.list_on_fake_system().logging("warn");
    run.clone().prints(&[]).warns_once(&["hybrid.dll", "built for 64-bit Arm"]);

    windows.set(VENDORS, windows.write("pure.dll", &arm), "DWORD", "0");
    let outcome = run.env("FAKE_ARM", "1").prints(&["hybrid"]);
    outcome.warns_once(&["pure.dll", "another architecture"]);
}

#[test]
fn the_chosen_gpu_stays_first_however_many_devices_the_others_have() {
    let windows = Windows::new();
    let adapters = ["integrated", "discrete"].map(|name| windows.adapter('s', name));
    windows.put("drivers/integrated.dll", &driver("integrated").text("DEVICES", "gc"));
    windows.install("cpu", &driver("cpu"));
    let run = windows.with_pack(windows.with_adapters(&adapters), "ggc");
    run.env("FAKE_DXGI", "10").prints(&[DXGI, "discrete", "integrated", ON12, "cpu"]);
}
