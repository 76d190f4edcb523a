//! `clmux install` and `clmux uninstall`, with nothing in their way.

use std::fs;

use clmux_tests::machine::{dist, ocl_icd};
use clmux_tests::{Sandbox, driver};

use crate::{PREFIX, RECORD, clinfo_names, files_in, machine, shell, state_of};

/// The lines that a message offers for pasting.
fn commands_in(message: &str) -> Vec<&str> {
    message.lines().filter_map(|line| line.strip_prefix("  ")).collect()
}

#[test]
fn the_advice_leads_to_clinfo_on_clmux_and_uninstall_leaves_nothing() {
    let sandbox = machine();
    let install = "umask 077; prefix/bin/clmux install --prefix \"new/it's here\"; rm -r prefix";
    let advice = shell(&sandbox, install).ok().stdout;
    let mut expected = [&PREFIX[..], &[RECORD]].concat();
    expected.sort();
    assert_eq!(files_in(sandbox.path("new/it's here")), expected);
    assert_eq!(files_in(dist()), PREFIX);
    shell(&sandbox, "find new ! -type l ! -perm -o=r").prints(&[]);

    let exports = commands_in(&advice).into_iter().filter(|line| line.starts_with("export"));
    let profile = exports.collect::<Vec<_>>().join("\n");
    clinfo_names("clmux", shell(&sandbox, &format!("{profile}; clinfo")));
    shell(&sandbox, &format!("{profile}; clmux trace -- clinfo -l"))
        .ok()
        .logs(&["clGetPlatformIDs("]);
    shell(&sandbox, &format!("{profile}; clmux uninstall --prefix new/it*")).ok();
    assert_eq!(files_in(sandbox.path("new")), [""; 0]);
    assert!(!sandbox.path("new/it's here").exists());
}

#[test]
fn for_root_the_default_is_usr_local_and_ldconfig_completes_it() {
    let sandbox = machine();
    let script = "mkdir local; mount --bind local /usr/local; mount -t tmpfs none /var/cache
        prefix/bin/clmux install >&2; rm -r prefix
        ldconfig -X -C ld.cache; mount --bind ld.cache /etc/ld.so.cache
        /usr/local/bin/clmux install >&2; clinfo";
    let run = shell(&sandbox, script).under(["unshare", "--map-root-user", "--mount"]);
    let outcome = run.finish();
    outcome.logs(&["  ldconfig"]).logs(&["get clmux now"]);
    assert!(outcome.stdout.split("ICD loader Name").nth(1).unwrap().trim().starts_with("clmux"));
}

#[test]
fn for_a_user_the_default_is_in_the_home_folder() {
    let sandbox = Sandbox::new();
    let run = shell(&sandbox, "prefix/bin/clmux install").under(["unshare", "--map-user=1000"]);
    let advice = run.ok().stdout;
    assert!(sandbox.path("home/.local/lib/libOpenCL.so.1").exists());
    assert!(advice.contains("LD_LIBRARY_PATH") && !advice.contains("ld.so.conf"), "{advice}");
}

#[test]
fn destdir_takes_every_file_and_a_multiarch_folder_works() {
    let sandbox = machine();
    let staged = |verb| format!("DESTDIR=stage prefix/bin/clmux {verb} --prefix /usr");
    shell(&sandbox, &staged("install --libdir lib/x-linux-gnu/")).ok();
    clinfo_names("clmux", shell(&sandbox, "stage/usr/bin/clmux run --probe -- clinfo"));
    shell(&sandbox, &staged("install --as-driver")).ok();
    let vendor_file = fs::read_to_string(sandbox.path("stage/etc/OpenCL/vendors/clmux.icd"));
    assert_eq!(vendor_file.unwrap(), "/usr/lib/clmux/libOpenCL.so.1\n");
    shell(&sandbox, &staged("uninstall")).ok();
    assert_eq!(files_in(sandbox.path("stage")), [""; 0]);
    shell(&sandbox, &staged("install --libdir ../lib")).finish().logs(&["--libdir takes"]);
}

#[test]
fn as_a_driver_it_gives_ocl_icd_the_backing_librarys_platform() {
    let sandbox = Sandbox::new();
    shell(
        &sandbox,
        "prefix/bin/clmux install --as-driver --prefix p; mv prefix/bin .; rm -r prefix",
    )
    .ok();
    let expected = ["etc/OpenCL/vendors/clmux.icd", "lib/clmux/libOpenCL.so.1", RECORD];
    assert_eq!(files_in(sandbox.path("p")), expected);

    let backing = sandbox.put("p/lib/clmux/libGLESv2.so", &driver("angle").with("ANGLE"));
    let copy = sandbox.path("p/lib/clmux/libOpenCL.so.1");
    let peer = sandbox.copy("peer/libOpenCL.so.1", &ocl_icd());
    let list = sandbox.list().env("OPENCL_VENDOR_PATH", sandbox.path("p/etc/OpenCL/vendors"));
    list.clone().on_loader(&peer).prints(&["angle"]);
    // clmux as the loader goes straight to the backing library, and without one finds no fault.
    let ours = list.on_loader(&sandbox.copy("ours/libOpenCL.so.1", &copy)).logging("warn");
    assert!(ours.clone().prints(&["angle"]).warnings().is_empty());
    fs::rename(&backing, sandbox.path("aside")).unwrap();
    assert!(ours.prints(&[]).warnings().is_empty());
    fs::rename(sandbox.path("aside"), &backing).unwrap();
    shell(&sandbox, "bin/clmux uninstall --prefix p").ok();
    assert_eq!(
        files_in(sandbox.path("p")),
        ["lib/clmux/libGLESv2.so"],
        "{backing:?} is the user's"
    );
}

#[test]
fn an_upgrade_gives_new_files_and_leaves_those_of_running_programs_alone() {
    let sandbox = Sandbox::new();
    let script = "prefix/bin/clmux install --prefix p; ln p/lib/libOpenCL.so.1 mapped
        cp mapped old; echo newer >> prefix/lib/libOpenCL.so.1; prefix/bin/clmux install --prefix p
        cmp mapped old; cmp {p,prefix}/lib/libOpenCL.so.1
        mv p moved; moved/bin/clmux uninstall --prefix moved; test ! -e moved";
    shell(&sandbox, script).ok();
}

#[test]
fn a_full_disk_leaves_the_old_install_whole() {
    let sandbox = Sandbox::new();
    let script = "mkdir p; mount -t tmpfs -o size=$((2 * $(du -sm prefix | cut -f1) + 16))m none p
        prefix/bin/clmux install --prefix p
        cp -a p old; echo newer >> prefix/bin/clmux; head -c 30m /dev/zero >> prefix/lib/libclmux_trace.so
        head -c 9m /dev/zero > p/ballast; prefix/bin/clmux install --prefix p && exit 1
        diff -r --exclude=installed.json --exclude=ballast old p
        prefix/bin/clmux uninstall --prefix p; test \"$(ls -A p)\" = ballast";
    let run = shell(&sandbox, script).under(["unshare", "--map-root-user", "--mount"]);
    run.ok().logs(&["libclmux_trace.so", "No space left"]);
}

/// A record as the first release writes it. Every later one must still undo it.
#[test]
fn a_record_of_format_1_is_undone() {
    let sandbox = Sandbox::new();
    let empty = "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";
    let record = format!(
        r#"{{"format": 1, "folders": ["share", "share/clmux"], "files":
            {{"lib/libOpenCL.so": ["link:libOpenCL.so.1"], "lib/libOpenCL.so.1": ["{empty}"]}}}}"#
    );
    sandbox.write(format!("p/{RECORD}"), record);
    sandbox.write("p/lib/libOpenCL.so.1", "");
    sandbox.link("p/lib/libOpenCL.so", "libOpenCL.so.1");
    sandbox.write("p/lib/.clmux-displaced/libOpenCL.so.1", "theirs");
    shell(&sandbox, "prefix/bin/clmux uninstall --prefix p >&2; ls -A p p/lib; cat p/lib/*")
        .prints(&["p:", "lib", "", "p/lib:", "libOpenCL.so.1", "theirs"]);
}

#[test]
fn a_record_that_cannot_be_trusted_stops_both_commands() {
    let sandbox = Sandbox::new();
    shell(&sandbox, "prefix/bin/clmux uninstall --prefix p").finish().logs(&["put nothing in"]);
    for (record, reason) in [
        ("", "EOF"),
        (r#"{"format": 2}"#, "a later clmux"),
        (r#"{"format": 1, "files": {"../x": []}, "folders": []}"#, "not in the prefix"),
    ] {
        sandbox.write(format!("p/{RECORD}"), record);
        let before = state_of(sandbox.path("p"));
        for verb in ["install", "uninstall"] {
            let outcome = shell(&sandbox, &format!("prefix/bin/clmux {verb} --prefix p")).finish();
            assert!(!outcome.logs(&[RECORD, reason]).status.success());
            assert_eq!(state_of(sandbox.path("p")), before);
        }
    }
}
