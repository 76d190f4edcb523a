//! `register`, `unregister` and `list`, for one user.

use clmux_tests::machine::{ocl_icd, packaged_file};
use clmux_tests::{Sandbox, driver, library};

use crate::support::{Report, clmux, refused, shell, text_of};

#[test]
fn a_registered_driver_is_used_until_it_is_unregistered() {
    let sandbox = Sandbox::new();
    let library = sandbox.put("libmine.so.1", &driver("mine"));
    let register = clmux(&sandbox, &["register", "libmine.so.1"]);
    assert!(register.clone().ok().stdout.ends_with("mine.icd: 1 platform, 1 device\n"));
    assert_eq!(
        text_of(sandbox.path("config/OpenCL/vendors/mine.icd")),
        format!("{}\n", library.display())
    );
    assert!(
        register.args(["--name", "again"]).ok().stdout.starts_with("already registered as mine")
    );
    sandbox.list().prints(&["mine"]);

    sandbox.put("libother.so", &driver("other"));
    refused(clmux(&sandbox, &["register", "libother.so", "--name=MINE"]), &["is taken"]);
    refused(clmux(&sandbox, &["unregister", "--system", "mine"]), &["you alone"]);
    clmux(&sandbox, &["unregister", "Mine.icd"]).ok();
    sandbox.list().prints(&[]);
    assert!(library.exists());
}

#[test]
fn the_name_that_is_stored_needs_neither_this_folder_nor_this_environment() {
    let sandbox = Sandbox::new();
    sandbox.put("lib/liba.so", &driver("a"));
    sandbox.put("lib/libb.so", &driver("b"));
    let script = "mkdir work; cd work; clmux register ../lib/liba.so
        LD_LIBRARY_PATH=$LD_LIBRARY_PATH:../lib clmux register libb.so; rmdir ../work";
    shell(&sandbox, script).ok();
    sandbox.list().prints(&["a", "b"]);
}

#[test]
fn what_is_no_working_driver_or_no_usable_name_is_not_registered() {
    let sandbox = Sandbox::new();
    for (file, cause) in [
        (sandbox.path("absent.so"), "not found"),
        (sandbox.write("text.so", "libpocl.so.2"), "not a shared library"),
        (library("").path(), "not an OpenCL driver"),
        (ocl_icd(), "loader"),
        (driver("x").with("ON_LOAD=exit(0)").path(), "exited"),
        (sandbox.put("two\nlines/libx.so", &driver("x")), "line break"),
    ] {
        refused(clmux(&sandbox, &["register"]).arg(file), &[cause]);
    }
    for name in ["../up", "a,b", "!a", "all", ""] {
        refused(
            clmux(&sandbox, &["register", "--name", name]).arg(driver("x").path()),
            &["as a name"],
        );
    }
    assert!(!sandbox.path("config/OpenCL/vendors").exists());
}

#[test]
fn a_registration_that_will_not_take_effect_comes_with_a_remark() {
    let sandbox = Sandbox::new();
    let other = sandbox.link("other/libOpenCL.so.1", ocl_icd());
    let run =
        clmux(&sandbox, &["register", "--name=pocl"]).arg(driver("x").with("PLATFORMS=0").path());
    let outcome = run.on_loader(&other).env("OCL_ICD_VENDORS", "x.icd").ok();
    outcome.logs(&["OCL_ICD_VENDORS"]).logs(&["ocl-icd", "clmux run"]).logs(&["hides", "pocl.icd"]);
}

#[test]
fn only_the_users_own_files_are_unregistered() {
    let sandbox = Sandbox::new();
    sandbox.install("elsewhere", &driver("x"));
    refused(shell(&sandbox, "clmux unregister elsewhere"), &["run: clmux disable elsewhere"]);
    refused(clmux(&sandbox, &["unregister", "../x"]), &["no driver is called", "elsewhere"]);

    let packaged = packaged_file("pocl-opencl-icd", "/pocl.icd");
    let link = sandbox.link("config/OpenCL/vendors/linked.icd", &packaged);
    clmux(&sandbox, &["unregister", "linked"]).ok();
    assert!(packaged.exists() && !link.is_symlink());
}

#[test]
fn the_list_gives_each_drivers_state_and_loads_none() {
    let sandbox = Sandbox::new();
    let telltale = driver("x").with(r#"ON_LOAD=fopen("loaded", "w")"#);
    ["a", "b", "c", "d"].into_iter().for_each(|name| _ = sandbox.install(name, &telltale));
    sandbox.point("config/OpenCL/vendors/a.icd", "/gone.so");
    sandbox.write("config/OpenCL/clmux.toml", "drivers = '!c'\nenabled.b = false");
    let json = clmux(&sandbox, &["list", "--json"]).ok().stdout;
    let listing = Report(serde_json::from_str(&json).unwrap());
    assert_eq!(
        listing.column("drivers", "state"),
        ["broken", "hidden", "disabled", "left-out", "enabled"]
    );
    assert!(clmux(&sandbox, &["list"]).ok().lines()[5].starts_with("d     enabled   /"));
    assert!(!sandbox.path("loaded").exists());
}
