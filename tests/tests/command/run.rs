//! `clmux run`

use std::fs;
use std::os::unix::process::ExitStatusExt;

use clmux_tests::machine::ocl_icd;
use clmux_tests::{Build, Run, Sandbox, driver, program};

use crate::support::{Report, clmux, computing, refused, shell};

fn lister() -> Build {
    program("int main(void) { print_platforms(); }")
}

/// `clmux run`, where nothing else leads to our loader.
fn run(sandbox: &Sandbox, options: &[&str]) -> Run {
    clmux(sandbox, &["run"]).args(options).arg("--").without("LD_LIBRARY_PATH")
}

/// Like hashcat, it opens `libOpenCL.so` itself.
fn opener() -> Build {
    Build::new(
        r#"#include "fake.h"
        int main(void) {
            Dl_info found;
            dladdr(dlsym(dlopen("libOpenCL.so", RTLD_NOW), "clGetPlatformIDs"), &found);
            SAY("%s", realpath(found.dli_fname, NULL));
        }"#,
    )
}

/// Like PyPI's pyopencl, it has a copy of ocl-icd that `LD_LIBRARY_PATH` cannot displace.
fn with_private_loader(sandbox: &Sandbox) -> Build {
    sandbox.copy("private/libOpenCL.so.1", &ocl_icd());
    lister().flag(format!("-Wl,--disable-new-dtags,-rpath,{}", sandbox.path("private").display()))
}

#[test]
fn the_options_choose_what_the_program_sees() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &driver("a").text("DEVICES", "g"));
    sandbox.install("b", &driver("b"));
    sandbox.install("c", &driver("c").with("ON_LOAD=abort()"));
    let list = |options| run(&sandbox, options).arg(lister().path());
    list(&["--drivers", "B,a"]).prints(&["b", "a"]);
    list(&["--probe", "--devices=cpu"]).prints(&["b"]);
    list(&["--drivers", "a,typo"]).prints(&["a"]).warns_once(&["typo", "a, b, c"]);
    assert_eq!(list(&["--drivers", "a,typo"]).logging("off").ok().stderr, "");
    for bad in [["--devices", "gpu:one"], ["--drivers", " "]] {
        let outcome = run(&sandbox, &bad).arg("true").finish();
        assert_eq!(outcome.logs(&["expected"]).status.code(), Some(2));
    }
}

#[test]
fn the_status_the_signals_and_the_arguments_are_the_programs() {
    let sandbox = Sandbox::new();
    let status = |words: &[&str]| run(&sandbox, &[]).args(words).finish().status;
    assert_eq!(status(&["sh", "-c", "exit 42"]).code(), Some(42));
    assert_eq!(status(&["sh", "-c", "kill -PIPE $$"]).signal(), Some(13));
    let ignoring = r#"trap '' PIPE; clmux run sh -c 'kill -PIPE $$; echo alive'"#;
    shell(&sandbox, ignoring).prints(&["alive"]);
    assert_eq!(status(&["no-such-program"]).code(), Some(127));
    assert_eq!(status(&["./prefix"]).code(), Some(126));
    clmux(&sandbox, &["run", "echo", "--probe", "a  b"]).prints(&["--probe a  b"]);
}

#[test]
fn a_program_under_address_sanitizer_runs_with_its_own_options() {
    let sandbox = Sandbox::new();
    sandbox.install("a", &driver("a"));
    let run = run(&sandbox, &[]).env("ASAN_OPTIONS", "detect_leaks=0:verbosity=1");
    let outcome = run.arg(lister().flag("-fsanitize=address").path()).prints(&["a"]);
    outcome.logs(&["AddressSanitizer Init done"]);
}

#[test]
fn other_preloads_stay_and_a_second_run_adds_nothing() {
    let sandbox = Sandbox::new();
    let preload = format!("libm.so.6 {}", ocl_icd().display());
    let inner = run(&sandbox, &[]).arg(sandbox.path("prefix/bin/clmux")).env("LD_PRELOAD", preload);
    inner.args(["run", "printenv", "LD_PRELOAD", "LD_LIBRARY_PATH", "ASAN_OPTIONS"]).prints(&[
        &format!("libm.so.6:{}", sandbox.loader().display()),
        sandbox.path("prefix/lib").to_str().unwrap(),
        "verify_asan_link_order=0:",
    ]);
}

#[test]
fn programs_with_their_own_way_to_a_loader_get_ours_from_any_prefix() {
    for (prefix, libraries) in
        [("plain", "lib"), ("a b:c;d", "lib"), ("$LIB", "lib"), ("usr", "lib/x86_64-linux-gnu")]
    {
        let sandbox = Sandbox::new();
        sandbox.install("a", &computing("a"));
        let command =
            sandbox.copy(format!("{prefix}/bin/clmux"), &sandbox.path("prefix/bin/clmux"));
        let loader =
            sandbox.copy(format!("{prefix}/{libraries}/libOpenCL.so.1"), &sandbox.loader());
        if prefix == "usr" {
            sandbox.copy("usr/lib/libOpenCL.so.1", &ocl_icd());
            // It would end every program, if its folder came first on the library path.
            sandbox.write(format!("usr/{libraries}/libc.so.6"), "not a library");
        }
        let other = sandbox.link("other/libOpenCL.so", ocl_icd());
        let clmux = sandbox.command(command).on_loader(&other).env("EXPECTED_LOADER", &loader);
        let run = clmux.clone().args(["run", "--probe"]);
        run.clone().arg(with_private_loader(&sandbox).path()).prints(&["a"]);
        run.arg(opener().path()).prints(&[loader.to_str().unwrap()]);
        // The doctor opens the loader by its path, in which the dynamic linker expands `$LIB`.
        assert_eq!(Report::of(clmux.args(["doctor", "--json"])).is_ok(), !prefix.contains("$LIB"));
    }
}

#[test]
fn where_the_loader_cannot_be_preloaded_the_program_is_not_run() {
    let sandbox = Sandbox::new();
    fs::rename(sandbox.path("prefix"), sandbox.path("a b")).unwrap();
    let run = sandbox.command(sandbox.path("a b/bin/clmux")).args(["run", "true"]);
    refused(run.clone().env("XDG_CACHE_HOME", sandbox.path("c d")), &["space", "XDG_CACHE_HOME"]);
    fs::remove_file(sandbox.path("a b/lib/libOpenCL.so.1")).unwrap();
    refused(run, &["libOpenCL.so.1 is missing"]);
}

#[test]
#[ignore = "needs the 32-bit C library; run by `cargo xtask test --all`"]
fn a_program_that_is_out_of_reach_is_named_and_still_runs() {
    let sandbox = Sandbox::new();
    sandbox.put("static", &Build::new("int main(void) {}").flag("-static"));
    sandbox.make_set_uid(&sandbox.put("set-uid", &Build::new("int main(void) {}")));
    sandbox.write("script", "#!./static\n");
    shell(&sandbox, "chmod +x script").ok();
    for (program, cause) in
        [("./static", "statically"), ("./script", "statically"), ("./set-uid", "set-uid or")]
    {
        run(&sandbox, &[]).arg(program).ok().logs(&[
            program,
            "does not get clmux's library",
            cause,
        ]);
    }
    #[cfg(target_arch = "x86_64")]
    run(&sandbox, &[]).args(["/lib/ld-linux.so.2", "--version"]).ok().logs(&["built for 32-bit"]);
    assert_eq!(run(&sandbox, &[]).arg("true").ok().stderr, "");
}
