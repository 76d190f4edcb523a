//! Other people's programs.

use crate::support::{Tracing, calls_of, on_llvmpipe, row, spans, with_real};

const OPTIONS: [&str; 8] =
    ["--calls", "--summary", "--leaks", "-o", "out", "--timeline", "timeline.json", "--"];

const PYOPENCL: &str = r#"
import numpy, pyopencl as cl
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
numbers = numpy.arange(1000, dtype=numpy.int32)
buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=numbers)
source = "kernel void twice(global int *a) { a[get_global_id(0)] *= 2; }"
cl.Program(context, source).build().twice(queue, numbers.shape, None, buffer)
cl.enqueue_copy(queue, numbers, buffer)
print(numbers.sum(), queue.properties)
print(next(line.split()[-1] for line in open("/proc/self/maps") if "libOpenCL" in line))
"#;

#[test]
#[ignore = "needs pyopencl; run by `cargo xtask test --all`"]
fn pyopencl() {
    let sandbox = with_real("pocl");
    let run = sandbox.clmux_trace(&OPTIONS).args(["/usr/bin/python3", "-c", PYOPENCL]);
    run.prints(&["999000 0", sandbox.loader().to_str().unwrap()]);
    let text = sandbox.text("out");
    assert_eq!(row(&text, "twice"), [1, 0]);
    assert!(
        text.contains("<twice>, work_dim=1, global_work_offset=NULL, global_work_size=[1000]"),
        "{text}"
    );
    assert_eq!(spans(&sandbox.timeline(), "transfer")[0]["args"]["bytes"], 4000);
}

#[test]
#[ignore = "needs clpeak; run by `cargo xtask test --all`"]
fn clpeak() {
    let sandbox = with_real("pocl");
    let outcome = sandbox
        .clmux_trace(&["--json=summary.json"])
        .args(OPTIONS)
        .args(["clpeak", "--kernel-latency"])
        .logging("info")
        .ok();
    assert!(outcome.logs(&["took layer"]).stdout.contains("Kernel launch latency"), "{outcome}");
    let text = sandbox.text("out");
    let [launches, errors] = calls_of(&sandbox.summaries(), "clEnqueueNDRangeKernel");
    assert_eq!((spans(&sandbox.timeline(), "kernel").len() as u64, errors), (launches, 0));
    assert!(text.contains("leaks: 0 objects") && !text.contains("could save"));
}

#[test]
fn clinfo_prints_the_same() {
    let sandbox = with_real("pocl");
    // The memory that PoCL reports would otherwise follow what is free.
    let plain = sandbox.command("clinfo").env("POCL_MEMORY_LIMIT", "1").ok();
    sandbox
        .clmux_trace(&OPTIONS)
        .arg("clinfo")
        .env("POCL_MEMORY_LIMIT", "1")
        .prints(&plain.lines());
    assert!(sandbox.text("out").contains("param_name=CL_DEVICE_MAX_COMPUTE_UNITS"));
}

#[test]
#[ignore = "needs pyopencl and ffmpeg; run by `cargo xtask test --all`"]
fn pyopencl_and_ffmpeg_compute_the_same_in_each_mode_on_pocl_and_rusticl() {
    const BLUR: &str = "ffmpeg -v error -init_hw_device opencl=d -filter_hw_device d -f lavfi \
        -i testsrc=64x64:r=1:d=2 -vf format=rgba,hwupload,avgblur_opencl=3,hwdownload,format=rgba -f framemd5 -";
    let programs = [vec!["/usr/bin/python3", "-c", PYOPENCL], BLUR.split_whitespace().collect()];
    for driver in ["pocl", "rusticl"] {
        let sandbox = with_real(driver);
        for words in &programs {
            let plain = on_llvmpipe(sandbox.command(words[0]).args(&words[1..])).ok();
            for mode in ["--calls", "--errors", "--leaks", "--summary", "--timeline=timeline.json"]
            {
                let traced =
                    on_llvmpipe(sandbox.clmux_trace(&[mode, "-o", "out", "--"]).args(words));
                assert_eq!(traced.prints(&plain.lines()).stderr, plain.stderr);
            }
            assert!(!spans(&sandbox.timeline(), "kernel").is_empty());
        }
    }
}
