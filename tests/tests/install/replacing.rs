//! Installing where another loader is.

use std::fs;

use clmux_tests::machine::ocl_icd;
use clmux_tests::{Run, Sandbox};

use crate::{clinfo_names, files_in, machine, shell, state_of};

const OCL_ICD: &str = "OpenCL ICD Loader";

/// With ocl-icd in the prefix `p`, as its packages lay it out.
fn with_ocl_icd() -> Sandbox {
    let sandbox = machine();
    sandbox.copy("p/lib/libOpenCL.so.1.0.0", &ocl_icd());
    sandbox.link("p/lib/libOpenCL.so.1", "libOpenCL.so.1.0.0");
    sandbox.link("p/lib/libOpenCL.so", "libOpenCL.so.1");
    sandbox.write("p/lib/pkgconfig/OpenCL.pc", "theirs");
    sandbox
}

fn clmux(sandbox: &Sandbox, words: &str) -> Run {
    shell(sandbox, &format!("prefix/bin/clmux {words} --prefix p"))
}

/// After `ldconfig`, which mends the links of every library that it sees.
fn clinfo(sandbox: &Sandbox) -> Run {
    shell(sandbox, r#"test -z "$(ldconfig -n p/lib 2>&1)"; LD_LIBRARY_PATH=p/lib clinfo"#)
}

#[test]
fn another_loader_is_replaced_only_by_force_and_comes_back_as_it_was() {
    let sandbox = with_ocl_icd();
    let before = state_of(sandbox.path("p"));
    let refusal = clmux(&sandbox, "install").finish();
    assert!(!refusal.logs(&["p/lib/libOpenCL.so.1,", "OpenCL.pc", "--force"]).status.success());
    assert_eq!(state_of(sandbox.path("p")), before);

    for words in ["install --force", "install", "install --force"] {
        clmux(&sandbox, words).ok();
        clinfo_names("clmux", clinfo(&sandbox));
    }
    clmux(&sandbox, "uninstall").ok();
    assert_eq!(state_of(sandbox.path("p")), before);
    clinfo_names(OCL_ICD, clinfo(&sandbox));
}

#[test]
fn what_an_upgrade_of_the_other_loader_has_put_back_is_not_lost() {
    let sandbox = with_ocl_icd();
    let upgrade =
        "cd p/lib; echo newer > libOpenCL.so.1.0.0; ln -sf libOpenCL.so.1.0.0 libOpenCL.so.1";
    let loader = || fs::read_to_string(sandbox.path("p/lib/libOpenCL.so.1")).unwrap();
    clmux(&sandbox, "install --force").ok();
    shell(&sandbox, upgrade).ok();
    assert!(!clmux(&sandbox, "install").finish().status.success());
    let first = "p/lib/.clmux-displaced/libOpenCL.so.1.0.0.~1~";
    clmux(&sandbox, "install --force").ok().logs(&["set aside before", first]);
    clmux(&sandbox, "uninstall").ok();
    assert_eq!(loader(), "newer\n");
    assert!(fs::read(sandbox.path(first)).unwrap() == fs::read(ocl_icd()).unwrap());

    clmux(&sandbox, "install --force").ok();
    shell(&sandbox, &upgrade.replace("newer", "newest")).ok();
    clmux(&sandbox, "uninstall").ok().logs(&["libOpenCL.so.1.0.0 is not clmux's"]);
    assert_eq!(loader(), "newest\n");
}

#[test]
fn a_clmux_that_was_copied_in_by_hand_does_not_take_the_place_of_the_original() {
    let sandbox = with_ocl_icd();
    let before = state_of(sandbox.path("p"));
    clmux(&sandbox, "install --force").ok();
    shell(&sandbox, "echo patched >> p/lib/libOpenCL.so.1").ok();
    clmux(&sandbox, "install --force").ok();
    clmux(&sandbox, "uninstall").ok();
    assert_eq!(state_of(sandbox.path("p")), before);
}

#[test]
fn an_install_that_is_killed_at_any_step_can_be_undone() {
    let sandbox = with_ocl_icd();
    let before = state_of(sandbox.path("p/lib"));
    // The first rename is the record's.
    for rename in 2.. {
        let kill = format!("inject=/^rename:signal=KILL:when={rename}");
        let install = clmux(&sandbox, "install --force");
        let finished =
            install.under(["strace", "-fo/dev/null", "-e", &kill]).finish().status.success();
        assert!(sandbox.path("p/lib/libOpenCL.so").exists(), "no loader at step {rename}");
        clmux(&sandbox, "uninstall").ok();
        assert_eq!(state_of(sandbox.path("p/lib")), before, "at step {rename}");
        assert_eq!(files_in(sandbox.path("p")).len(), 4, "at step {rename}");
        if finished {
            return assert!(rename > 9);
        }
    }
}

#[test]
fn a_folder_in_the_way_is_refused_even_by_force() {
    let sandbox = Sandbox::new();
    sandbox.write("p/bin/clmux/notes", "mine");
    clmux(&sandbox, "install --force").finish().logs(&["bin/clmux", "neither a file nor a link"]);
    assert_eq!(files_in(sandbox.path("p")), ["bin/clmux/notes"]);
}
