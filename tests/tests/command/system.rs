//! The system's own files, in a private mount namespace where folders of the sandbox stand in.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use clmux_tests::machine::ocl_icd;
use clmux_tests::{Sandbox, driver};

use crate::support::{POWERLESS, Report, as_root, computing, refused, text_of};

#[test]
fn a_system_registration_is_for_all_users_and_all_loaders() {
    let sandbox = Sandbox::new();
    sandbox.put("libours.so", &driver("ours"));
    as_root(&sandbox, "umask 077; clmux register --system libours.so; clmux disable --system ours")
        .ok();
    let mode = |name| sandbox.path(name).metadata().unwrap().mode() & 0o777;
    assert_eq!(
        ["etc/vendors", "etc/vendors/ours.icd", "etc/clmux.toml"].map(mode),
        [0o755, 0o644, 0o644]
    );
    let other = sandbox.link("other/libOpenCL.so.1", ocl_icd());
    assert!(as_root(&sandbox, "clinfo -l").on_loader(&other).ok().stdout.contains("ours"));

    assert!(!as_root(&sandbox, "clinfo -l").ok().stdout.contains("ours"));
    assert!(as_root(&sandbox, "clmux enable ours >&2; clinfo -l").ok().stdout.contains("ours"));
    as_root(&sandbox, "clmux disable --system ours").ok().logs(&["still used for you"]);

    refused(as_root(&sandbox, "clmux unregister ours"), &["all users", "--system ours"]);
    as_root(&sandbox, "clmux unregister --system ours").ok();
    assert!(!sandbox.path("etc/vendors/ours.icd").exists());
}

#[test]
fn a_packages_file_is_neither_removed_nor_written() {
    let sandbox = Sandbox::new();
    let file = sandbox.point("etc/vendors/pocl.icd", "libpocl.so.2");
    sandbox.put("libmesa.so", &driver("x"));
    refused(
        as_root(&sandbox, "clmux unregister --system pocl"),
        &["pocl-opencl-icd", "disable --system pocl"],
    );
    refused(as_root(&sandbox, "clmux register --system libmesa.so"), &["mesa-opencl-icd"]);
    sandbox.write("etc/vendors/mesa.icd", "");
    sandbox.link("config/OpenCL/clmux.toml", "/etc/OpenCL/vendors/mesa.icd");
    refused(as_root(&sandbox, "clmux disable pocl"), &["mesa-opencl-icd"]);
    assert_eq!(text_of(file), "libpocl.so.2\n");
}

#[test]
fn without_the_rights_the_system_is_unchanged_and_the_message_says_so() {
    let sandbox = Sandbox::new();
    sandbox.point("etc/vendors/a.icd", "liba.so");
    let set_mode = |mode| fs::set_permissions(sandbox.path("etc"), PermissionsExt::from_mode(mode));
    set_mode(0o555).unwrap();
    refused(
        as_root(&sandbox, &format!("{POWERLESS} clmux disable --system a")),
        &["administrator"],
    );
    set_mode(0o755).unwrap();
}

#[test]
fn a_driver_in_the_linkers_cache_with_no_vendor_file_is_found() {
    let sandbox = Sandbox::new();
    let library = sandbox.put(
        "nvidia/libnvidia-opencl.so.1",
        &computing("H100").flag("-Wl,-soname,libnvidia-opencl.so.1"),
    );
    let doctor = |first: &str| {
        let cache = "mount -t tmpfs none /var/cache; ldconfig -X -C ld.cache $PWD/nvidia; mount --bind ld.cache /etc/ld.so.cache";
        Report::of(
            as_root(&sandbox, &format!("{cache}; {first} >&2; clmux doctor --json"))
                .without("LD_LIBRARY_PATH"),
        )
    };
    let report = doctor("true");
    let remedy = report.remedy("no_vendor_file", &[library.to_str().unwrap()]);
    report.remedy("no_vendor_file", &["libpocl"]);
    assert_eq!(doctor(remedy).column("order", "driver"), ["nvidia"]);
}

#[test]
fn device_files_that_the_user_cannot_open_are_named() {
    let sandbox = Sandbox::new();
    let devices = "touch null; mount --bind /dev/null null; mount -t tmpfs none /dev; mkdir /dev/dri
        touch /dev/null /dev/kfd /dev/dri/renderD128 /dev/dri/renderD129; mount --bind null /dev/null
        chmod 0 /dev/kfd /dev/dri/renderD128";
    let report =
        Report::of(as_root(&sandbox, &format!("{devices}; {POWERLESS} clmux doctor --json")));
    assert!(report.remedy("no_permission", &["/dev/dri/renderD128"]).starts_with("setfacl"));
    report.remedy("no_permission", &["/dev/kfd"]);
    assert_eq!(report.faults().iter().filter(|code| **code == "no_permission").count(), 2);
}

#[test]
fn with_no_driver_at_all_a_package_is_named() {
    let sandbox = Sandbox::new();
    let hide = r#"touch empty
        for file in /usr/lib/*/{libpocl,libMesaOpenCL,libRusticlOpenCL,libnvidia-opencl}.so.?; do
            [ ! -e $file ] || mount --bind empty $file
        done"#;
    let report = Report::of(as_root(&sandbox, &format!("{hide}; clmux doctor --json")));
    assert!(!report.is_ok());
    assert!(report.remedy("no_driver", &[]).ends_with(" pocl-opencl-icd"));
}
