//! Loading ocloc, and the care of its memory.

use std::fs;

use clmux_tests::{Sandbox, library};

use crate::{KERNEL, compile, exits, fake_ocloc, sandbox_with};

const BUILD: &[&str] = &["k.cl", "-o", "k.spv"];

#[test]
fn any_version_1_serves_and_so_does_a_library_that_states_none() {
    let versions = ["VERSION=0x10000", "VERSION=0x10007"].map(|version| fake_ocloc().with(version));
    for ocloc in versions.iter().chain([&fake_ocloc()]) {
        let sandbox = sandbox_with(ocloc);
        exits(compile(&sandbox, BUILD), 0);
        assert_eq!(fs::read(sandbox.path("k.spv")).unwrap(), b"fake");
    }
}

#[test]
fn another_major_version_is_refused_and_never_invoked() {
    for (number, version) in [("VERSION=0x20000", "version 2.0"), ("VERSION=9", "version 0.9")] {
        let sandbox = sandbox_with(&fake_ocloc().with(number));
        exits(compile(&sandbox, BUILD), 1).logs(&["libocloc.so", version, "needs 1.0"]);
        assert!(!sandbox.path("calls").exists());
    }
}

#[test]
fn a_library_that_is_unusable_names_the_cause_and_the_package() {
    let sandbox = sandbox_with(&library("int unrelated;"));
    exits(compile(&sandbox, BUILD), 1).logs(&["oclocInvoke", "intel-opencl-icd"]);

    let sandbox = Sandbox::new();
    sandbox.write("k.cl", KERNEL);
    sandbox.write("prefix/lib/libocloc.so", "");
    exits(compile(&sandbox, BUILD), 1).logs(&["file too short", "intel-opencl-icd"]);
    exits(compile(&sandbox, &["--has", "cl_khr_fp64"]), 2).logs(&["intel-opencl-icd"]);
}

#[test]
fn the_remedy_names_what_the_distribution_has() {
    let sandbox = sandbox_with(&library("int unrelated;"));
    let script = r#"mount --bind os-release /etc/os-release && exec "$@""#;
    let there = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"];
    for (release, remedy) in [
        ("ID=debian\nVERSION_CODENAME=bookworm", "the package intel-opencl-icd\n"),
        ("ID=debian\nVERSION_CODENAME=trixie", "Debian 13 has no package"),
        ("ID=linuxmint\nID_LIKE=debian\nDEBIAN_CODENAME=trixie", "Debian 13 has no package"),
        ("ID=debian\nVERSION_CODENAME=forky", "packages intel-ocloc and intel-opencl-icd"),
        ("ID=pop\nID_LIKE=\"ubuntu debian\"", "intel-opencl-icd, and intel-ocloc too if"),
        ("ID=manjaro\nID_LIKE=arch", "the package intel-compute-runtime"),
        ("", "Intel's compute runtime"),
    ] {
        sandbox.write("os-release", release);
        let refusal = exits(compile(&sandbox, BUILD).under(there), 1);
        assert!(refusal.stderr.contains(remedy), "{release}: {refusal}");
    }
}

#[test]
fn the_legacy_library_serves_when_there_is_no_other() {
    let sandbox = sandbox_with(&library("int unrelated;"));
    sandbox.put("prefix/lib/libocloc_legacy1.so", &fake_ocloc());
    exits(compile(&sandbox, BUILD), 0);
    assert_eq!(fs::read(sandbox.path("k.spv")).unwrap(), b"fake");
}

#[test]
fn the_doctor_does_not_call_an_ocloc_without_its_compiler_available() {
    let complaint = "Error! Loading of IGC library has failed! Filename: libigc.so.2\n";
    let sandbox = sandbox_with(&fake_ocloc().text("ANSWER", complaint));
    let doctor = sandbox.command(sandbox.path("prefix/bin/clmux")).args(["doctor", "--json"]);
    let report: serde_json::Value = serde_json::from_str(&doctor.finish().stdout).unwrap();
    let compiler = &report["offline_compiler"];
    assert_eq!(compiler["available"], false);
    assert!(compiler["description"].as_str().unwrap().contains("libigc.so.2; install"));
}

#[test]
fn the_library_is_loaded_only_when_it_is_needed() {
    let fatal = "#include <unistd.h>\n__attribute__((constructor)) void end(void) { _exit(77); }";
    let sandbox = sandbox_with(&library(fatal));
    compile(&sandbox, &["--help"]).ok();
    exits(compile(&sandbox, &["absent.cl", "-o", "k.spv"]), 1).logs(&["cannot read absent.cl"]);
    exits(compile(&sandbox, BUILD), 77);
}

#[test]
fn outputs_are_freed_once_whatever_the_result_and_not_read_afterwards() {
    let (failing, garbled) = (fake_ocloc().with("STATUS=-11"), fake_ocloc().text("ANSWER", "a:b"));
    let query: &[&str] = &["--query", "features"];
    let cases = [
        (&fake_ocloc(), BUILD, 0),
        (&failing, BUILD, 1),
        (&failing, query, 1),
        (&garbled, query, 1),
    ];
    for (ocloc, arguments, code) in cases {
        let sandbox = sandbox_with(ocloc);
        let valgrind = ["valgrind", "--quiet", "--error-exitcode=99"];
        exits(compile(&sandbox, arguments).under(valgrind), code);
        let calls = fs::read_to_string(sandbox.path("calls")).unwrap();
        let calls: Vec<_> = calls.lines().map(|line| line.split(' ').next().unwrap()).collect();
        assert!(
            !calls.is_empty() && calls.chunks(2).all(|pair| pair == ["ocloc", "free"]),
            "{calls:?}"
        );
    }
}
