//! Other people's programs, and calls that no control may change.

use std::path::PathBuf;

use clmux_tests::Run;
use clmux_tests::machine::target_dir;

use crate::support::{NVIDIA, Tuning, scene, with_disguised, with_real};

const OPENCV: &str = r#"
import cv2, numpy
image = numpy.random.default_rng(1).integers(0, 255, (64, 64), numpy.uint8)
result = cv2.absdiff(cv2.UMat(image), cv2.UMat(image.T.copy())).get()
print(cv2.ocl.useOpenCL(), (result == abs(image.astype(int) - image.T)).all())
print(next(line.split()[-1] for line in open("/proc/self/maps") if "libOpenCL" in line))
"#;

/// With every control on, in ways that change no result.
fn tuned(run: Run) -> Run {
    run.env("CLMUX_WAIT", "sleep")
        .env("CLMUX_BUILD_OPTIONS", "-DUNUSED")
        .env("CLMUX_KERNELS", "saved")
        .env("CLMUX_DEVICE_TYPE", "gpu")
        .env("CLMUX_HIDE_EXTENSIONS", "cl_khr_byte_*")
}

pub(crate) fn opencvs_python() -> PathBuf {
    let python = target_dir().join("clients/opencv/bin/python");
    assert!(python.exists(), "no {}: run `cargo xtask test --all`", python.display());
    python
}

#[test]
#[ignore = "needs OpenCV; run by `cargo xtask test --all`"]
fn opencv_runs_a_kernel_on_pocl_once_that_is_a_gpu() {
    let sandbox = with_real("pocl");
    let loader = sandbox.loader();
    let launches = |device_type, expected| {
        let run = sandbox.clmux(&["trace", "-o", "calls", "--device-type", device_type, "--"]);
        run.arg(opencvs_python())
            .args(["-c", OPENCV])
            .prints(&[expected, loader.to_str().unwrap()]);
        let is_launch =
            |line: &&str| line.contains("clEnqueueNDRangeKernel(") && line.contains("CL_SUCCESS");
        sandbox.text("calls").lines().filter(is_launch).count()
    };
    assert_eq!(launches("off", "False True"), 0);
    assert_eq!(launches("gpu", "True True"), 1);
}

#[test]
#[ignore = "needs ffmpeg; run by `cargo xtask test --all`"]
fn ffmpeg_computes_the_same_under_every_control() {
    const BLUR: &str = "-v error -init_hw_device opencl=d -filter_hw_device d -f lavfi \
        -i testsrc=64x64:r=1:d=2 -vf format=rgba,hwupload,avgblur_opencl=3,hwdownload,format=rgba -f framemd5 -";
    let sandbox = with_real("pocl");
    let run = sandbox.command("ffmpeg").args(BLUR.split_whitespace());
    let plain = run.clone().ok();
    assert_eq!(tuned(run).logging("warn").prints(&plain.lines()).stderr, plain.stderr);
    assert!(sandbox.saved()[0].starts_with("avgblur_horiz-"), "{:?}", sandbox.saved());
}

#[test]
fn clinfo_differs_only_in_the_type_the_hidden_extension_and_the_versions_tag() {
    let sandbox = with_real("pocl");
    // The memory that PoCL reports would otherwise follow what is free.
    let run = sandbox.command("clinfo").arg("--raw").env("POCL_MEMORY_LIMIT", "1");
    let words = |run: Run| Vec::from_iter(run.ok().stdout.split_whitespace().map(String::from));
    let plain = words(run.clone());
    let kept = plain.iter().filter(|word| !word.starts_with("cl_khr_byte_addressable_store"));
    let expected: Vec<_> = kept.map(|word| word.replace("TYPE_CPU", "TYPE_GPU")).collect();
    assert_eq!(expected.len(), plain.len() - 2);
    let (tags, rest): (Vec<_>, Vec<_>) =
        words(tuned(run)).into_iter().partition(|word| word.starts_with("clmux-"));
    assert_eq!((tags.len(), rest), (3, expected));
}

#[test]
fn a_sequence_of_good_and_bad_calls_ends_the_same_under_every_control() {
    let sequence = include_str!("../trace/c/sequence.c");
    let program = scene(sequence, "set_up(); run_sequence(atoi(argv[1]), 300)");
    for (driver, seed) in [("pocl", "1"), ("rusticl", "2")] {
        let sandbox = with_disguised(driver, NVIDIA);
        let plain = sandbox.real(&program).arg(seed);
        let sleeping = tuned(plain.clone()).logging("info");
        sleeping.prints(&plain.ok().lines()).logs(&["CLMUX_WAIT takes over"]);
    }
}
