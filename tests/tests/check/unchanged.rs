//! Correct programs do the same with the checker as without, and get no error.

use clmux_tests::machine::target_dir;

use crate::support::{Machine, c_program, scene};

const DRIVERS: [&str; 2] = ["pocl", "rusticl"];

/// Runs `words` plainly and checked, and gives the rules of the findings.
#[track_caller]
fn same_on(machine: &Machine, words: &[&str], steady: fn(&str) -> String) -> Vec<String> {
    // The memory that PoCL reports would otherwise follow what is free.
    let plain = machine.plain(words[0]).args(&words[1..]).env("POCL_MEMORY_LIMIT", "1").ok();
    let check = machine.check(&["-o", "out", "--json", "out.json", "--error-exitcode=9", "--"]);
    let checked = check.args(words).env("POCL_MEMORY_LIMIT", "1").finish();
    assert!(
        checked.status.success(),
        "{}\n{}{}",
        checked.status,
        checked.stderr,
        machine.text("out")
    );
    assert!(!checked.stderr.contains("clmux:"), "{checked}");
    assert!(!plain.stdout.is_empty());
    let [plain, checked] = [plain, checked].map(|outcome| steady(&outcome.stdout));
    plain
        .lines()
        .zip(checked.lines())
        .enumerate()
        .for_each(|(line, (plain, checked))| assert_eq!(plain, checked, "line {line}"));
    assert_eq!(plain.len(), checked.len());
    machine
        .findings("out.json")
        .iter()
        .map(|finding| finding["rule"].as_str().unwrap().into())
        .collect()
}

#[track_caller]
fn same(words: &[&str], steady: fn(&str) -> String, warnings: &[&str]) {
    for driver in DRIVERS {
        let machine = Machine::with(driver);
        let rules = same_on(&machine, words, steady);
        assert!(
            rules.len() < 5 && rules.iter().all(|rule| warnings.contains(&&**rule)),
            "{driver}: {}",
            machine.text("out")
        );
    }
}

#[test]
fn queries_transfers_callbacks_and_objects_in_flight() {
    // It asks for arguments' names that it has not had the compiler keep.
    same(
        &[c_program("correct.c").path().to_str().unwrap(), "right"],
        str::to_owned,
        &["query-unknown"],
    );
}

#[test]
fn seeded_commands_from_several_threads() {
    same(&[c_program("seeded.c").path().to_str().unwrap(), "right"], str::to_owned, &[]);
}

#[test]
fn clinfo() {
    same(&["clinfo"], str::to_owned, &["query-unknown"]);
}

#[test]
#[ignore = "needs clpeak; run by `cargo xtask test --all`"]
fn clpeak() {
    let labels = |report: &str| report.replace(|it: char| it.is_ascii_digit(), "");
    // It times launches on an input that it never fills, in larger groups than rusticl states.
    same(&["clpeak", "--kernel-latency"], labels, &["uninitialized-read", "kernel-limit"]);
}

#[test]
#[ignore = "needs CLBlast; run by `cargo xtask test --all`"]
fn clblast() {
    same(&["clblast_test_xaxpy", "-q"], str::to_owned, &[]);
}

#[test]
#[ignore = "needs ffmpeg; run by `cargo xtask test --all`"]
fn ffmpeg() {
    const FILTERS: &str = "ffmpeg -v error -init_hw_device opencl=d -filter_hw_device d -f lavfi \
        -i testsrc=64x64:r=1:d=2 -vf format=rgba,hwupload,avgblur_opencl=3,sobel_opencl,hwdownload,format=rgba -f framemd5 -";
    // The second filter releases buffers that it never made.
    same(&Vec::from_iter(FILTERS.split_whitespace()), str::to_owned, &["null-release"]);
}

#[test]
#[ignore = "needs pyopencl; run by `cargo xtask test --all`"]
fn pyopencl() {
    const SCRIPT: &str = "
import numpy, pyopencl, pyopencl.algorithm, pyopencl.array as array
queue = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))
numbers = array.to_device(queue, numpy.arange(1000, dtype=numpy.int32))
print(array.sum(numbers * numbers).get(), (numbers[10:] + 1).get()[-1])
print(pyopencl.algorithm.copy_if(numbers, 'ary[i] % 3')[1].get())";
    // On rusticl the scan passes the limit of local memory that the device states.
    same(&["/usr/bin/python3", "-c", SCRIPT], str::to_owned, &["kernel-limit"]);
}

#[test]
#[ignore = "needs OpenCV; run by `cargo xtask test --all`"]
fn opencv() {
    const SCRIPT: &str = "
import os
os.environ['OPENCV_OPENCL_DEVICE'] = ':CPU:'
import cv2, numpy
picture = cv2.UMat((numpy.arange(96 * 64) % 251).astype(numpy.uint8).reshape(96, 64))
print(cv2.ocl.useOpenCL(), cv2.add(cv2.blur(picture, (3, 3)), picture).get().sum())";
    let python = target_dir().join("clients/opencv/bin/python");
    let is_used = |text: &str| text.strip_prefix("True ").expect("OpenCV uses OpenCL").to_owned();
    same(&[python.to_str().unwrap(), "-c", SCRIPT], is_used, &[]);
}

#[test]
fn a_handle_that_is_used_again_before_its_destructor_has_come() {
    let program = scene(
        r#"for (int is_guarded = 0; is_guarded < 2; is_guarded++) {
            cl_mem old = part_of(a, 0, 8, 8);
            clReleaseMemObject(old);
            cl_mem made = is_guarded ? part_of(b, 0, 16, 8) : clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 8, numbers, NULL);
            REQUIRE(made == old);
            for (int after_destructor = 0; after_destructor < 2; after_destructor++) {
                size_t offset, parent;
                clGetMemObjectInfo(made, CL_MEM_OFFSET, sizeof offset, &offset, NULL);
                clGetMemObjectInfo(made, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof parent, &parent, NULL);
                SAY("%zu %d", offset, parent == (size_t)a), clFinish(queue);
            }
        }"#,
    );
    Machine::with_fake_intel().checked(&[], &program).prints(&["0 0", "0 0", "16 0", "16 0"]);
}
