//! `clmux register`, `unregister`, `disable`, `enable` and `list`.

use std::fs;

use clmux_tests::{Run, driver, library, wine};

use crate::{VENDORS, Windows, text};

/// Requires failure, with all of `words` in one line of the message.
#[track_caller]
fn refused(run: Run, words: &[&str]) {
    assert_eq!(run.finish().logs(words).status.code(), Some(1));
}

#[test]
fn a_users_registration_is_a_vendor_file() {
    let windows = Windows::new();
    let dll = windows.put("my drivers/驱动.dll", &driver("a"));
    windows.clmux(&["register", "--name", "mine", r"my drivers\驱动.dll"]).ok();
    let file = windows.path("config/OpenCL/vendors/mine.icd");
    assert_eq!(fs::read_to_string(&file).unwrap(), text(&dll) + "\n");
    windows.list().prints(&["a"]);
    refused(windows.clmux(&["unregister", "--system", "mine"]), &["for you alone"]);
    windows.clmux(&["unregister", "mine"]).ok();
    assert!(!file.exists() && dll.exists());
}

#[test]
fn the_systems_registration_is_a_value_that_every_loader_reads() {
    let windows = Windows::new();
    let (a, b) = (windows.dll("a"), windows.dll("b"));
    for dll in [&a, &b] {
        assert_eq!(windows.clmux(&["register", "--system"]).arg(dll).ok().stderr, "");
    }
    assert!(wine::reg(&["query", VENDORS]).contains(&format!("{}    REG_DWORD    0x0", text(&b))));
    windows.list().prints(&["a", "b"]);
    let again = windows.clmux(&["register", "--system"]).arg(&b);
    again.prints(&[&format!("already registered as b in {VENDORS}")]);

    refused(windows.clmux(&["unregister", "b"]), &["for all users", "unregister --system b"]);
    let removed = format!("removed the value in {VENDORS}, which named {}", text(&b));
    windows.clmux(&["unregister", "--system", "b"]).prints(&[&removed]);
    windows.list().prints(&["a"]);

    windows.set(VENDORS, &a, "DWORD", "1");
    windows.clmux(&["unregister", "--system", "a"]).ok();
    assert!(!wine::reg(&["query", VENDORS]).contains(".dll"));
}

#[test]
fn under_another_name_it_is_a_file_in_the_systems_folder() {
    let windows = Windows::new();
    let clmux = |arguments| windows.clmux(arguments).without("OPENCL_VENDOR_PATH");
    let registered = clmux(&["register", "--system", "--name", "x"]).arg(windows.dll("a")).ok();
    registered.logs(&["other loaders will not find it"]);
    let file = wine::on_c("Program Files/OpenCL/vendors/x.icd");
    assert!(file.exists());
    windows.list().without("OPENCL_VENDOR_PATH").prints(&["a"]);
    clmux(&["unregister", "--system", "x"]).ok();
    assert!(!file.exists());
}

#[test]
fn what_is_no_working_driver_is_not_registered() {
    let windows = Windows::new();
    for (dll, cause) in [
        (library("int nothing;"), "not an OpenCL driver"),
        (driver("bad").with("ON_LIST_PLATFORMS=*(volatile int *)8 = 1"), "0xc0000005"),
    ] {
        let run = windows.clmux(&["register", "--system"]).arg(windows.put("bad.dll", &dll));
        refused(run, &["not registered", cause]);
    }
    windows.list().logging("info").prints(&[]).logs(&[VENDORS, "0 found"]);
}

#[test]
fn a_driver_of_the_registry_is_disabled_for_a_user_or_for_all_and_listed_so() {
    let windows = Windows::new();
    for name in ["a", "b"] {
        windows.set(VENDORS, windows.dll(name), "DWORD", "0");
    }
    windows.clmux(&["disable", "a"]).ok();
    windows.list().prints(&["b"]);
    let table = windows.clmux(&["list"]).ok();
    let rows: Vec<Vec<_>> =
        table.lines().iter().map(|row| row.split_whitespace().take(3).collect()).collect();
    assert_eq!(rows[1..], [["a", "disabled", VENDORS], ["b", "enabled", VENDORS]]);

    windows.clmux(&["disable", "--system", "b"]).ok();
    assert!(wine::on_c("Program Files/OpenCL/clmux.toml").exists());
    windows.list().prints(&[]);
    for name in ["a", "b"] {
        windows.clmux(&["enable", name]).ok();
    }
    windows.list().prints(&["a", "b"]);
}

#[test]
fn changes_at_the_same_time_are_all_kept() {
    let windows = Windows::new();
    let names = ["a", "b", "c", "d", "e", "f"];
    for name in names {
        windows.install(name, &driver("a"));
    }
    std::thread::scope(|scope| {
        for run in names.map(|name| windows.clmux(&["disable", name])) {
            scope.spawn(|| run.ok());
        }
    });
    windows.list().prints(&[]);
}
