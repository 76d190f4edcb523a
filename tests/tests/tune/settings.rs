//! How the controls are set, and how their layer is brought in.

use std::fs;

use clmux_tests::machine::ocl_icd;
use clmux_tests::{Build, Outcome, Sandbox, computing, program};
use serde_json::{Value, json};

use crate::support::Tuning;

const LAYER: &str = "prefix/lib/libclmux_tune.so";
const PLAIN: &str = "type 2, cl_khr_icd cl_x, not loaded";

fn machine() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.install("fake", &computing("fake").text("EXTENSIONS", "cl_khr_icd cl_x"));
    sandbox
}

const REPORT: &str = r#"int main(void) {
    cl_device_type type;
    char extensions[99], line[999], *state = "not loaded";
    REQUIRE(!clGetDeviceInfo(first_device(platform_at(0)), CL_DEVICE_TYPE, sizeof type, &type, NULL));
    REQUIRE(!clGetPlatformInfo(platform_at(0), CL_PLATFORM_EXTENSIONS, sizeof extensions, extensions, NULL));
    for (FILE *maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof line, maps);)
        if (strstr(line, "clmux_tune")) state = "loaded";
    SAY("type %d, %s, %s", (int)type, extensions, state);
}"#;

fn report() -> Build {
    program(REPORT)
}

fn json_of(outcome: &Outcome) -> Value {
    serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{outcome}"))
}

#[test]
fn the_layer_is_loaded_only_for_a_control_that_is_on() {
    let sandbox = machine();
    sandbox.run(&report()).prints(&[PLAIN]);
    sandbox.run(&report()).env("CLMUX_WAIT", "Off").env("CLMUX_KERNELS", "").prints(&[PLAIN]);
    sandbox.run(&report()).env("CLMUX_WAIT", "sleep").prints(&["type 2, cl_khr_icd cl_x, loaded"]);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn calls_that_no_control_touches_keep_the_fast_path() {
    use clmux_tests::cost::{Bench, idle_driver};

    let bench = Bench::new(&idle_driver(), 1);
    let added = bench.instructions_under(|run| {
        let run = run.env("CLMUX_BUILD_OPTIONS", "-w").env("CLMUX_KERNELS", "saved");
        let run = run.env("CLMUX_DEVICE_TYPE", "gpu").env("CLMUX_HIDE_EXTENSIONS", "cl_x");
        run.logging("info").env("CLMUX_LOG_FILE", "log")
    });
    assert!(bench.sandbox.text("log").contains("\"clmux tune\""));
    assert!((2.0..=9.0).contains(&added), "{added}");
}

#[test]
fn a_malformed_value_is_logged_and_ignored() {
    let sandbox = machine();
    for (variable, value, expected) in [
        ("CLMUX_WAIT", "nap", "sleep or off"),
        ("CLMUX_DEVICE_TYPE", "gpu,cpu", "gpu, cpu, accelerator or off"),
        ("CLMUX_BUILD_OPTIONS", "cl-std=CL1.2", "compiler options"),
        ("CLMUX_BUILD_OPTIONS", "-I \"my folder", "a closing quote"),
        ("CLMUX_KERNELS", "1", "a folder"),
        ("CLMUX_KERNELS", "~/kernels", "home folder"),
        ("CLMUX_HIDE_EXTENSIONS", "cl_x;cl_y", "extensions or patterns"),
    ] {
        let run = sandbox.run(&report()).env(variable, value).logging("warn");
        run.prints(&[PLAIN]).warns_once(&[&format!("{variable}={value} is ignored"), expected]);

        let option = variable["CLMUX_".len()..].to_lowercase().replace('_', "-");
        let refused = sandbox.clmux(&["run", &format!("--{option}"), value, "true"]).finish();
        assert_eq!(refused.logs(&[expected]).status.code(), Some(2));
    }
}

#[test]
fn a_program_has_its_own_section_and_an_option_beats_that() {
    let sandbox = machine();
    let file = "device_type = 'gpu'\n[program.mine]\ndevice-type = 'accelerator'\n\
                hide_extensions = ['*icd', 'y']\n[program.spared]\ndevice_type = false";
    sandbox.write("config/OpenCL/clmux.toml", file);
    let [other, mine, spared] =
        ["other", "mine", "spared"].map(|name| sandbox.put(name, &report()));
    sandbox.command(other).prints(&["type 4, cl_khr_icd cl_x, loaded"]);
    sandbox.command(&mine).prints(&["type 8, cl_x, loaded"]);
    sandbox.command(spared).prints(&[PLAIN]);
    let run = sandbox.clmux(&["run", "--device-type=off", "--hide-extensions", "cl_?"]);
    run.arg(mine).prints(&["type 2, cl_khr_icd , loaded"]);
}

#[test]
fn the_options_of_run_set_the_variables() {
    let sandbox = machine();
    let options = ["run", "--wait", "SLEEP", "--build-options", "-w -g", "--kernels", "saved"];
    let variables = ["CLMUX_WAIT", "CLMUX_BUILD_OPTIONS", "CLMUX_KERNELS", "CLMUX_LOG"];
    let folder = sandbox.path("saved");
    let expected = ["sleep", "-w -g", folder.to_str().unwrap(), "warn"];
    sandbox.clmux(&options).arg("printenv").args(variables).prints(&expected);
}

#[test]
fn the_doctor_shows_what_is_in_force_and_does_not_use_it() {
    let sandbox = machine();
    let file =
        sandbox.write("config/OpenCL/clmux.toml", "kernels = 'k'\nbuild_options = ['-w', '-g']");
    let doctor = json_of(&sandbox.clmux(&["doctor", "--json"]).env("CLMUX_WAIT", "sleep").ok());
    let folder = file.with_file_name("k");
    let at = |line| format!("{}, line {line}", file.display());
    for setting in [
        json!({"name": "CLMUX_WAIT", "value": "sleep", "origin": "the environment"}),
        json!({"name": "CLMUX_BUILD_OPTIONS", "value": "-w -g", "origin": at(2)}),
        json!({"name": "CLMUX_KERNELS", "value": folder, "origin": at(1)}),
    ] {
        assert!(doctor["settings"].as_array().unwrap().contains(&setting), "{doctor}");
    }
    assert_eq!(doctor["layers"][0]["title"], "clmux tune");
    assert!(!folder.exists());
}

#[test]
fn a_missing_layer_is_reported_and_looked_for_nowhere_else() {
    let sandbox = machine();
    let elsewhere = sandbox.room_for("elsewhere/libclmux_tune.so");
    fs::rename(sandbox.path(LAYER), &elsewhere).unwrap();
    let run = sandbox.clmux(&["run", "--device-type=gpu"]).arg(report().path());
    let run = run.env("LD_LIBRARY_PATH", elsewhere.parent().unwrap());
    run.prints(&[PLAIN]).warns_once(&[LAYER, "CLMUX_DEVICE_TYPE", "not found"]);

    let doctor = json_of(&sandbox.clmux(&["doctor", "--json"]).env("CLMUX_WAIT", "sleep").ok());
    let mut findings = doctor["findings"].as_array().unwrap().iter();
    let finding = findings.find(|finding| finding["code"] == "layer_refused").unwrap();
    assert!(finding["advice"].as_str().unwrap().starts_with("reinstall clmux"), "{finding}");
}

#[test]
fn another_loader_is_told_that_the_layer_needs_ours() {
    let sandbox = machine();
    let other = sandbox.copy("ocl-icd/libOpenCL.so.1", &ocl_icd());
    let run =
        sandbox.list().unchecked().on_loader(&other).env("OPENCL_LAYERS", sandbox.path(LAYER));
    let run = run.env("OCL_ICD_VENDORS", sandbox.path("vendors"));
    run.prints(&["fake"]).logs(&["needs clmux's loader"]);
}

#[test]
fn a_set_uid_program_ignores_the_controls() {
    let sandbox = machine();
    // Such a program searches only its prefix and the machine's folders, and has no library path.
    sandbox.point("prefix/etc/OpenCL/vendors/fake.icd", sandbox.path("drivers/libfake.so"));
    sandbox.write("config/OpenCL/clmux.toml", "hide_extensions = 'cl_x'");
    let run_path = format!("-Wl,-rpath,{}", sandbox.path("prefix/lib").display());
    let client = sandbox.put("client", &report().flag(run_path));
    let run = sandbox.command(&client).env("CLMUX_DEVICE_TYPE", "accelerator");
    run.clone().prints(&["type 8, cl_khr_icd , loaded"]);

    sandbox.make_set_uid(&client);
    let outcome = run.ok();
    assert!(
        outcome.stdout.ends_with("not loaded\n") && !outcome.stderr.contains("clmux"),
        "{outcome}"
    );
}
