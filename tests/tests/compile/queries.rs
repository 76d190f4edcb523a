//! `--query` and `--has`.

use std::fs;

use clmux_tests::Sandbox;
use clmux_tests::machine::{output_of, packaged_file};
use serde_json::{Value, json};

use crate::{compile, exits, fake_ocloc, sandbox_with};

#[test]
fn each_topic_prints_an_item_a_line() {
    let sandbox = sandbox_with(&fake_ocloc());
    let query = |topic| compile(&sandbox, &["--query", topic]);
    query("extensions").prints(&["cl_khr_fp16 1.0.0"]);
    query("features").prints(&["__opencl_c_int64 3.0.0", "__opencl_c_images 3.0.0"]);
    query("versions").prints(&["OpenCL C 1.2.0", "OpenCL C 3.0.0"]);
    query("Profile").prints(&["FULL_PROFILE"]);
}

#[test]
fn devices_go_to_ocloc_as_one_list() {
    let sandbox = sandbox_with(&fake_ocloc());
    compile(&sandbox, &["--query", "extensions", "--device", "skl, kbl", "--device", "pvc"])
        .prints(&["cl_khr_fp16 1.0.0", "cl_khr_fp64 1.0.0"]);
    assert_eq!(
        fs::read_to_string(sandbox.path("calls")).unwrap(),
        "ocloc query CL_DEVICE_EXTENSIONS_WITH_VERSION -device skl,kbl,pvc\nfree\n"
    );
}

#[test]
fn json_has_one_shape_for_every_topic() {
    let sandbox = sandbox_with(&fake_ocloc());
    let answer = |arguments| -> Value {
        serde_json::from_str(&compile(&sandbox, arguments).arg("--json").ok().stdout).unwrap()
    };
    assert_eq!(
        answer(&["--query", "versions", "--device", "pvc"]),
        json!({"version": 1, "query": "versions", "devices": ["pvc"], "items": [
            {"name": "OpenCL C", "version": "1.2.0"}, {"name": "OpenCL C", "version": "3.0.0"}]})
    );
    assert_eq!(
        answer(&["--query", "profile"]),
        json!({"version": 1, "query": "profile", "devices": [], "items": [
            {"name": "FULL_PROFILE", "version": null}]})
    );
}

#[test]
fn json_1_is_as_it_was_released() {
    let sandbox = sandbox_with(&fake_ocloc());
    let answer = compile(&sandbox, &["--query", "extensions", "--device", "pvc", "--json"]).ok();
    let read = |text| serde_json::from_str::<Value>(text).unwrap();
    assert_eq!(read(&answer.stdout), read(include_str!("answer-1.json")));
}

#[test]
fn a_remark_before_the_answer_is_passed_over() {
    let sandbox = sandbox_with(&fake_ocloc().text("ANSWER", "Found it: pvc\na:1.0.0\n"));
    compile(&sandbox, &["--query", "features"]).prints(&["a 1.0.0"]);
}

#[test]
fn a_device_that_only_the_legacy_library_knows_narrows_the_answer() {
    let sandbox = sandbox_with(&fake_ocloc());
    let legacy = fake_ocloc().text("ANSWER", "cl_khr_old:1.0.0 cl_khr_fp64:1.0.0\n");
    sandbox.put("prefix/lib/libocloc_legacy1.so", &legacy);
    compile(&sandbox, &["--query", "extensions", "--device", "nope,pvc"])
        .prints(&["cl_khr_fp64 1.0.0"]);
}

#[test]
fn has_answers_by_exit_status_on_whole_names() {
    let sandbox = sandbox_with(&fake_ocloc());
    for (line, code) in [
        ("--has cl_khr_fp16", 0),
        ("--has CL_KHR_FP16", 0),
        ("--has __opencl_c_images", 0),
        ("--has cl_khr_fp1", 1),
        ("--has khr_fp16", 1),
        ("--has 1.0.0", 1),
        ("--has cl_khr_fp64", 1),
        ("--has cl_khr_fp64 --device pvc", 0),
        ("--has cl_khr_fp64 --device nope", 2),
        ("--query extensions --has __opencl_c_images", 1),
        ("--query versions --has 3.0", 0),
        ("--query versions --has 1.2.0", 0),
        ("--query versions --has 2.0", 1),
        ("--query versions --has OpenCL", 1),
        ("--query profile --has FULL_PROFILE", 0),
    ] {
        let outcome = compile(&sandbox, &[]).args(line.split(' ')).finish();
        assert_eq!(
            (outcome.status.code(), &*outcome.stdout),
            (Some(code), ""),
            "{line}: {outcome}"
        );
    }
}

#[test]
fn a_complaint_is_not_taken_for_an_answer() {
    let sandbox = sandbox_with(&fake_ocloc());
    for topic in ["extensions", "features", "versions", "profile"] {
        exits(compile(&sandbox, &["--query", topic, "--device", "nope"]), 1)
            .logs(&["no answer", "Cannot get HW Info for device nope"]);
    }
}

#[test]
fn an_empty_answer_is_an_empty_list() {
    let sandbox = sandbox_with(&fake_ocloc().text("ANSWER", "\n"));
    compile(&sandbox, &["--query", "features"]).prints(&[]);
}

#[test]
#[ignore = "needs ocloc; run by `cargo xtask test --all`"]
fn the_real_library_answers_or_else_is_said_to_be_too_old() {
    let mut ocloc = std::process::Command::new(packaged_file("intel-opencl-icd", "/bin/ocloc"));
    let knows_queries = output_of(ocloc.args(["query", "--help"])).contains("CL_DEVICE_PROFILE");
    let sandbox = Sandbox::new();
    let query = compile(&sandbox, &["--query", "profile"]);
    let has = compile(&sandbox, &["--has", "cl_khr_byte_addressable_store"]);
    if knows_queries {
        query.prints(&["FULL_PROFILE"]);
        exits(has, 0);
    } else {
        exits(query, 1).logs(&[
            "libocloc.so 2",
            "refuses the query CL_DEVICE_PROFILE",
            "newer ocloc",
        ]);
        exits(has, 2).logs(&["refuses the query"]);
    }
}

#[test]
fn arguments_that_do_not_go_together_are_refused() {
    let sandbox = sandbox_with(&fake_ocloc());
    for line in [
        "",
        "k.cl",
        "-o k.spv",
        "--json",
        "k.cl -o k.spv --json",
        "k.cl -o k.spv --query profile",
        "k.cl -o k.spv --device=",
        "--query profile -- -DN=1",
        "--has cl_khr_fp64 --json",
    ] {
        exits(compile(&sandbox, &[]).args(line.split_whitespace()), 2).logs(&["error:"]);
    }
}
