//! The controls over builds, beside programs' own caches of binaries.

use std::fs;
use std::path::Path;

use clmux_tests::machine::target_dir;
use clmux_tests::{Outcome, Run, Sandbox};

use crate::real_programs::opencvs_python;
use crate::support::{Tuning, scene, with_real};

/// Newer releases would leave the caching to PoCL.
const PYOPENCL: &str = r##"
import numpy, pyopencl as cl, pyopencl.characterize
cl.characterize.has_src_build_cache = lambda device: False
context = cl.create_some_context(False)
queue = cl.CommandQueue(context)
program = cl.Program(context, "#ifndef N\n#define N 1\n#endif\nkernel void k(global int *a) { *a = N; }").build()
out, got = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4), numpy.zeros(1, numpy.int32)
program.k(queue, (1,), None, out), cl.enqueue_copy(queue, got, out)
print(got[0])"##;

const OPENCV: &str = "
import cv2, numpy
one, other = (cv2.UMat(numpy.full((64, 64), value, numpy.uint8)) for value in (9, 2))
print(cv2.absdiff(one, other).get().max())";

/// A script under `clmux trace`, whose calls show whether a binary came from the cache.
struct Script<'a>(&'a Sandbox, &'a Path, &'a str);

impl Script<'_> {
    #[track_caller]
    fn gives(&self, controls: &[&str], result: &str, is_cached: bool) -> Outcome {
        let Self(sandbox, python, script) = self;
        let run = sandbox.clmux(&["trace", "-o", "calls"]).args(controls).arg(python);
        let outcome =
            run.args(["-c", script]).env("OPENCV_OPENCL_DEVICE", ":CPU:").prints(&[result]);
        assert_eq!(
            sandbox.text("calls").contains("clCreateProgramWithBinary("),
            is_cached,
            "{controls:?}"
        );
        assert!(!outcome.stderr.contains("binary"), "{outcome}");
        outcome
    }

    fn edit(&self, old: &str, new: &str) {
        let [source, _options] = &self.0.saved()[..] else { panic!("{:?}", self.0.saved()) };
        let (name, text) = (format!("saved/{source}"), self.0.text(&format!("saved/{source}")));
        assert!(text.contains(old), "{text}");
        self.0.write(name, text.replace(old, new));
    }
}

fn pyopencl_gets_each_control_and_keeps_none(python: &Path) {
    let sandbox = with_real("pocl");
    let script = Script(&sandbox, python, PYOPENCL);
    script.gives(&[], "1", false);
    script.gives(&["--build-options=-DN=2"], "2", false);
    script.gives(&["--build-options=-DN=2"], "2", true);
    script.gives(&["--build-options=-DN=3"], "3", false);

    script.gives(&["--kernels=saved"], "1", false);
    script.edit("*a = N", "*a = 4");
    for is_cached in [false, true] {
        script.gives(&["--kernels=saved"], "4", is_cached).warns_once(&["is edited"]);
    }
    script.gives(&[], "1", true);
    fs::remove_dir_all(sandbox.path("saved")).unwrap();
    script.gives(&["--kernels=saved"], "1", false);
    assert_eq!(sandbox.saved().len(), 2);
}

#[test]
#[ignore = "needs pyopencl; run by `cargo xtask test --all`"]
fn debians_pyopencl() {
    pyopencl_gets_each_control_and_keeps_none("/usr/bin/python3".as_ref());
}

#[test]
#[ignore = "needs pyopencl; run by `cargo xtask test --all`"]
fn pypis_pyopencl() {
    pyopencl_gets_each_control_and_keeps_none(&target_dir().join("clients/pyopencl/bin/python"));
}

#[test]
#[ignore = "needs OpenCV; run by `cargo xtask test --all`"]
fn opencv() {
    let (sandbox, python) = (with_real("pocl"), opencvs_python());
    let script = Script(&sandbox, &python, OPENCV);
    script.gives(&[], "7", false);
    script.gives(&[], "7", true);
    script.gives(&["--kernels=saved"], "7", false);
    script.edit("abs_diff(srcelem1, srcelem2)", "abs_diff(srcelem1, srcelem1)");
    script.gives(&["--kernels=saved"], "0", false);
    script.gives(&["--kernels=saved"], "0", true);
    // OpenCV has deleted the binaries of what it takes for an older driver.
    script.gives(&[], "7", false);
}

/// It keeps its binary in the file `cached`, whatever version the driver gives.
fn with_a_simple_cache(sandbox: &Sandbox) -> Run {
    let program = scene(
        "",
        r##"set_up();
        static unsigned char bytes[1 << 22];
        OK(clGetDeviceInfo(device, CL_DRIVER_VERSION, sizeof bytes, bytes, NULL));
        const unsigned char *start = bytes;
        FILE *file = fopen("cached", "r");
        size_t size = file ? fread(bytes, 1, sizeof bytes, file) : 0;
        program = file ? clCreateProgramWithBinary(context, 1, &device, &size, &start, NULL, NULL)
                       : program_from("#ifndef N\n#define N 1\n#endif\nkernel void k(global int *a) { *a = N; }");
        OK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
        OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
        OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof start, &start, NULL));
        file = fopen("cached", "w"), fwrite(bytes, 1, size, file), fclose(file);
        kernel = clCreateKernel(program, "k", NULL);
        OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
        launch(), SAY("%d", first_number())"##,
    );
    sandbox.real(&program).without("CLMUX_LOG")
}

#[test]
fn a_cache_that_goes_by_no_version_is_told_of_and_the_advice_holds() {
    let sandbox = with_real("pocl");
    let plain = with_a_simple_cache(&sandbox);
    let tuned = plain.clone().env("CLMUX_BUILD_OPTIONS", "-DN=2");
    let empty = || fs::remove_file(sandbox.path("cached")).unwrap();
    plain.clone().prints(&["1"]);
    for _ in 0..2 {
        tuned.clone().prints(&["1"]).logs(&["CLMUX_BUILD_OPTIONS cannot reach", "empty it"]);
    }
    empty();
    tuned.prints(&["2"]).logs(&["later runs get it too", "empty its cache"]);
    empty();
    plain.prints(&["1"]);
}

#[test]
fn a_room_that_fits_only_the_drivers_own_version_gets_that() {
    let sandbox = with_real("pocl");
    let program = scene(
        "",
        r#"char text[999];
        cl_device_id device = first_device(platform_at(0));
        OK(clGetDeviceInfo(device, CL_DRIVER_VERSION, sizeof text, text, NULL));
        *strchrnul(text, ' ') = 0;
        OK(clGetDeviceInfo(device, CL_DRIVER_VERSION, strlen(text) + 1, text, NULL)), SAY("%s", text)"#,
    );
    let plain = sandbox.real(&program).ok();
    sandbox.real(&program).env("CLMUX_BUILD_OPTIONS", "-w").prints(&plain.lines());
}
