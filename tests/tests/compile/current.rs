//! What only a current ocloc can do. Its release changes, so no list is expected in full.

use std::fs;

use clmux_tests::{Run, Sandbox};

use crate::{KERNEL, compile, current_ocloc, exits};

fn sandbox() -> Sandbox {
    assert!(current_ocloc().is_some(), "no CLMUX_TEST_OCLOC: run `cargo xtask test --all`");
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", KERNEL);
    sandbox
}

fn run(sandbox: &Sandbox, line: &str) -> Run {
    compile(sandbox, &[]).args(line.split(' '))
}

/// Puts an empty file ahead of each of ocloc's libraries that has `part` in its name.
fn hide(sandbox: &Sandbox, part: &str) {
    for entry in fs::read_dir(current_ocloc().unwrap()).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if name.contains(part) {
            sandbox.write(format!("prefix/lib/{name}"), "");
        }
    }
}

#[test]
#[ignore = "needs a current ocloc; run by `cargo xtask test --all`"]
fn each_topic_is_answered_however_the_devices_are_named() {
    let sandbox = sandbox();
    for devices in ["", " --device bmg", " --device bmg,pvc", " --device xe2", " --device 0xe20b"] {
        for (topic, item) in [
            ("extensions", "cl_khr_byte_addressable_store 1.0.0"),
            ("features", "__opencl_c_int64 3.0.0"),
            ("versions", "OpenCL C 1.2.0"),
            ("profile", "FULL_PROFILE"),
        ] {
            let answer = run(&sandbox, &format!("--query {topic}{devices}")).ok();
            assert!(answer.lines().contains(&item) && answer.stderr.is_empty(), "{answer}");
        }
    }
}

#[test]
#[ignore = "needs a current ocloc; run by `cargo xtask test --all`"]
fn has_agrees_with_a_build() {
    let sandbox = sandbox();
    sandbox.write("k.cl", KERNEL.replace("int", "double"));
    for (devices, code) in [(" --device pvc", 0), (" --device pvc,tgllp", 1)] {
        exits(run(&sandbox, &format!("--has cl_khr_fp64{devices}")), code);
        exits(run(&sandbox, &format!("k.cl -o k.spv{devices}")), code);
    }
    exits(run(&sandbox, "--has __opencl_c_int64"), 0);
    exits(run(&sandbox, "--has cl_khr_nope"), 1);
}

#[test]
#[ignore = "needs a current ocloc; run by `cargo xtask test --all`"]
fn an_unknown_device_is_refused_for_every_topic() {
    let sandbox = sandbox();
    for devices in ["nope", "pvc,nope", "nope:x", ":"] {
        for topic in ["extensions", "features", "versions", "profile"] {
            exits(run(&sandbox, &format!("--query {topic} --device {devices}")), 1).logs(&[
                "no answer",
                "this ocloc knows",
                " pvc,",
            ]);
        }
        exits(run(&sandbox, &format!("--query profile --has FULL_PROFILE --device {devices}")), 2);
    }
}

#[test]
#[ignore = "needs a current ocloc; run by `cargo xtask test --all`"]
fn a_dropped_gpu_needs_the_legacy_library_for_builds_and_queries_alike() {
    let sandbox = sandbox();
    let lines = ["k.cl -o k.spv --device gen9", "--query profile --device skl,pvc"];
    let has_legacy = current_ocloc().unwrap().join("libocloc_legacy1.so").exists();
    for line in lines {
        let outcome = run(&sandbox, line).finish();
        assert_eq!(outcome.status.success(), has_legacy, "{outcome}");
    }
    hide(&sandbox, "libocloc_legacy");
    for line in lines {
        exits(run(&sandbox, line), 1).logs(&["intel-ocloc-legacy"]);
    }
}

#[test]
#[ignore = "needs a current ocloc; run by `cargo xtask test --all`"]
fn without_its_compilers_ocloc_is_said_to_need_the_drivers_package() {
    let sandbox = sandbox();
    hide(&sandbox, "libigc.so");
    exits(run(&sandbox, "k.cl -o k.spv"), 1).logs(&["cannot load its compiler, libig", "install"]);
}
