//! `clmux trace`, `clmux check` and the controls.

use std::fs;

use clmux_tests::machine::packaged_file;
use clmux_tests::{driver, program};
use serde_json::Value;

use crate::Windows;
use crate::backend::RESULTS;

#[test]
#[cfg_attr(win32, ignore = "the host's PoCL is 64-bit")]
fn a_real_kernel_on_a_plain_back_end_is_traced_in_every_mode() {
    let windows = Windows::new();
    let modes = ["trace", "--calls", "--errors", "--summary", "--leaks", "--timeline", "t.json"];
    let traced = windows.clmux(&modes).arg("--").arg(windows.squares_program());
    let outcome = windows.on_pocl(traced).prints(&RESULTS);
    outcome.logs(&["clEnqueueNDRangeKernel(", "square", "CL_SUCCESS"]);
    outcome.logs(&["clSetContextDestructorCallback(", "CL_INVALID_OPERATION"]);
    outcome.logs(&["  clEnqueueReadBuffer"]).logs(&["never released"]);

    let timeline: Value =
        serde_json::from_slice(&fs::read(windows.path("t.json")).unwrap()).unwrap();
    let events = timeline["traceEvents"].as_array().unwrap();
    for name in ["clBuildProgram", "square"] {
        assert!(events.iter().any(|event| event["name"] == name), "no {name}: {outcome}");
    }
}

#[test]
fn the_trace_goes_to_a_file_and_keeps_the_last_error() {
    let windows = Windows::new();
    windows.install("a", &driver("a"));
    let source = "int main(void) { platform_count(); SetLastError(42); clFinish(NULL); return GetLastError() != 42; }";
    let traced = windows.clmux(&["trace", "--errors", "-o", "след.txt", "--"]);
    assert_eq!(traced.arg(program(source).path()).ok().stderr, "");
    let trace = fs::read_to_string(windows.path("след.txt")).unwrap();
    assert!(trace.contains("clFinish(") && trace.contains("CL_INVALID_COMMAND_QUEUE"), "{trace}");
}

#[test]
#[cfg_attr(win32, ignore = "the host's PoCL is 64-bit")]
fn the_checker_finds_an_overflow_in_an_edited_kernel_and_none_in_the_original() {
    let windows = Windows::new();
    // The program's last call is wrong on purpose.
    let options = ["check", "--error-exitcode=9", "--disable=bad-pointer", "--kernels=saved"];
    let checked = windows.clmux(&options).args(["--wait=sleep", "--"]);
    let checked = windows.on_pocl(checked.arg(windows.squares_program()));
    // There, guard zones need a callback, and Wine passes none on.
    checked.clone().prints(&RESULTS).logs(&["the driver refuses guard zones"]);

    let rusticl = packaged_file("mesa-opencl-icd", "/rusticl.icd");
    let checked =
        checked.env("HOST_OCL_ICD_VENDORS", rusticl).env("HOST_RUSTICL_ENABLE", "llvmpipe");
    let results = ["rusticl: 65025", RESULTS[1]];
    checked.clone().prints(&results);

    let mut saved = fs::read_dir(windows.path("saved")).unwrap().map(|file| file.unwrap().path());
    let file = saved.find(|file| file.extension().unwrap() == "cl").unwrap();
    let edited = fs::read_to_string(&file).unwrap().replace('{', "{\r\n    n[256] = 0;\r\n");
    fs::write(file, edited).unwrap();
    let outcome = checked.finish();
    outcome.logs(&["error[buffer-overflow]", "4 bytes past the end", "1024 bytes"]);
    assert_eq!((outcome.status.code(), outcome.lines()), (Some(9), results.to_vec()));
}

#[test]
fn the_checker_keeps_a_wild_handle_from_the_driver_of_a_presented_gpu() {
    let windows = Windows::new();
    windows.install("a", &driver("a").text("DEVICES", "c"));
    let source = r#"int main(void) {
        cl_device_id device;
        SAY("%d", clGetDeviceIDs(platform_at(0), CL_DEVICE_TYPE_GPU, 1, &device, NULL));
        SAY("%d", clFinish((cl_command_queue)16));
    }"#;
    let checked = windows.clmux(&["check", "--device-type=gpu", "--"]).arg(program(source).path());
    checked.prints(&["0", "-36"]).logs(&["error[invalid-handle]: clFinish"]);
}
