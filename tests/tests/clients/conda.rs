//! conda-forge's PoCL 7.1: a real ICD 2.0 driver, and one that takes SPIR-V.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use clmux_tests::machine::{output_of, target_dir};
use clmux_tests::{Run, Sandbox, computing, program};

use crate::stage::{Stage, installed, on_both};

/// A program that has this driver, and on its PATH the tools that the driver calls.
pub(crate) fn on_conda_pocl(stage: &Stage, program: impl AsRef<Path>) -> Run {
    let (prefix, path) = (installed("pocl"), env::var_os("PATH").unwrap());
    stage.sandbox.copy("vendors/pocl.icd", &prefix.join("etc/OpenCL/vendors/pocl.icd"));
    let path = [prefix.join("bin")].into_iter().chain(env::split_paths(&path));
    stage.command(program.as_ref()).env_list("PATH", path)
}

#[test]
#[ignore = "needs conda-forge's PoCL; run by `cargo xtask test --all`"]
fn spirv_from_clmux_compile_gives_the_right_numbers() {
    let numbers = on_both(&[], |stage| {
        stage.sandbox.write("source/square.h", "#define SQUARE(x) ((x) * (x))\n");
        let source = r#"#include "square.h"
            kernel void fill(global int *n) { n[get_global_id(0)] = SQUARE(get_global_id(0)) + BASE; }"#;
        stage.sandbox.write("source/fill.cl", source);
        let clmux = stage.command(stage.sandbox.path("prefix/bin/clmux"));
        clmux.args(["compile", "source/fill.cl", "-o", "fill.spv", "--", "-DBASE=100"]).ok();
        let client = program(include_str!("run_spirv.c")).path();
        stage.output(on_conda_pocl(stage, client).args(["fill.spv", "fill"]))
    });
    assert_eq!(numbers, "100 101 104 109 116 125 136 149\n");
}

#[test]
#[ignore = "needs conda-forge's PoCL; run by `cargo xtask test --all`"]
fn placed_in_the_prefix_ours_finds_its_driver_and_the_systems() {
    let Stage { sandbox, loader: built } = Stage::ours(&["oclgrind"]);
    let scratch = tempfile::tempdir_in(target_dir()).unwrap();
    let prefix = linked_copy(scratch.path());
    let loader = prefix.join("lib/libOpenCL.so.1").canonicalize().unwrap();
    fs::remove_file(&loader).unwrap();
    fs::copy(built, &loader).unwrap();
    let stage = Stage { sandbox, loader };

    let kernels = stage.finish(stage.command(env!("CARGO_BIN_EXE_run-kernel")).logging("info"));
    let right = |platform| format!("{platform}: 256 squares are right");
    let expected = ["loader: clmux", &right("Portable Computing Language"), &right("Oclgrind")];
    assert_eq!(kernels.lines(), expected, "{kernels}");
    kernels.logs(&["libpocl", "ICD 2.0"]);

    // A program of the prefix finds the loader by itself.
    let poclcc = stage.command(prefix.join("bin/poclcc")).without("LD_LIBRARY_PATH").arg("-l");
    let devices = stage.output(poclcc);
    assert!(devices.contains("PoCL"), "{devices}");
}

#[test]
#[ignore = "needs conda-forge's PoCL; run by `cargo xtask test --all`"]
fn under_our_commands_the_environments_programs_keep_its_drivers_and_others_get_none() {
    let sandbox = Sandbox::new();
    let scratch = tempfile::tempdir_in(target_dir()).unwrap();
    let prefix = linked_copy(scratch.path());
    // The package `ocl-icd-system` is such a link. With two builds of PoCL, the program would crash.
    let system = sandbox.point("system/linked.icd", computing("linked").path());
    sandbox.copy("system/pocl.icd", "/etc/OpenCL/vendors/pocl.icd".as_ref());
    std::os::unix::fs::symlink(
        system.parent().unwrap(),
        prefix.join("etc/OpenCL/vendors/ocl-icd-system"),
    )
    .unwrap();
    sandbox.install("pocl", &computing("namesake"));
    let active = |script: &str| {
        let path =
            [sandbox.path("prefix/bin"), prefix.join("bin"), "/usr/bin".into(), "/bin".into()];
        let run = sandbox.command("bash").args(["-ec", script]).without("LD_LIBRARY_PATH");
        run.env("CONDA_PREFIX", &prefix).env_list("PATH", path).logging("info")
    };
    for command in ["clmux run", "clmux trace --summary", "clmux run env"] {
        let outcome = active(&format!("{command} poclcc -l")).ok();
        outcome.logs(&["took driver", "libpocl", "PoCL 7.1"]).logs(&["took driver", "\"linked\""]);
    }
    let outside = active("clmux run /usr/bin/clinfo -l").ok();
    assert!(outside.stdout.contains("namesake") && !outside.stderr.contains("PoCL"), "{outside}");

    let report = |options| -> serde_json::Value {
        serde_json::from_str(&active(&format!("clmux doctor --json {options}")).finish().stdout)
            .unwrap()
    };
    assert!(report("--program poclcc")["order"].to_string().contains("Portable"));
    let findings = report("")["findings"].as_array().unwrap().clone();
    let remedy =
        &findings.iter().find(|finding| finding["code"] == "conda_drivers").unwrap()["command"];
    let mended =
        active(&format!("{}; clmux run /usr/bin/clinfo -l", remedy.as_str().unwrap())).ok();
    assert!(mended.stdout.contains("Portable"), "{mended}");
}

/// The environment, made of hard links in `folder`, since other tests are using it.
fn linked_copy(folder: &Path) -> PathBuf {
    output_of(Command::new("cp").arg("-al").arg(installed("pocl")).arg(folder));
    folder.join("pocl")
}

/// A sandbox whose only driver is Intel's CPU runtime.
fn on_intels_runtime() -> Sandbox {
    let sandbox = Sandbox::new();
    let vendor_file = installed("intel").join("etc/OpenCL/vendors/intel-ocl-cpu.icd");
    sandbox.copy("vendors/intel.icd", &vendor_file);
    sandbox
}

#[test]
#[ignore = "needs Intel's CPU runtime; run by `cargo xtask test --all`"]
fn intels_runtime_suggests_a_local_size_through_the_call_of_3_1() {
    let body = r#"extern cl_int clGetKernelSuggestedLocalWorkSize(void *, void *, cl_uint, size_t *, size_t *, size_t *);
        cl_context context = context_on(platform_at(0));
        cl_program program = clCreateProgramWithSource(context, 1, &(const char *){"kernel void k() {}"}, NULL, NULL);
        REQUIRE(!clBuildProgram(program, 0, NULL, "", NULL, NULL));
        cl_command_queue queue = clCreateCommandQueue(context, first_device(platform_at(0)), 0, NULL);
        size_t global = 64, local = 0;
        REQUIRE(!clGetKernelSuggestedLocalWorkSize(queue, clCreateKernel(program, "k", NULL), 1, NULL, &global, &local));
        REQUIRE(local && global % local == 0)"#;
    on_intels_runtime().main(body).unchecked().ok();
}

#[test]
#[ignore = "needs Intel's CPU runtime; run by `cargo xtask test --all`"]
fn the_doctor_gives_intels_runtime_to_a_program_with_the_systems_libstdcxx() {
    let sandbox = on_intels_runtime();
    let app = program("int main(void) { REQUIRE(platform_count()); }").flag("-l:libstdc++.so.6");
    sandbox.put("app", &app);
    let shell = |line: &str| sandbox.command("bash").args(["-ec", line]).finish();
    assert!(!shell("./app").status.success());
    let report = shell("prefix/bin/clmux doctor --json -- ./app").stdout;
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    let remedy = report["findings"][0]["command"].as_str().unwrap();
    assert!(remedy.contains("intel/lib/libstdc++.so.6"), "{report:#}");
    assert!(shell(&format!("{remedy}; ./app")).status.success());
}
