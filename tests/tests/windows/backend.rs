//! Wine's own OpenCL.dll as the back end. It is a plain library, and reaches the host's PoCL.

use std::path::PathBuf;

use clmux_tests::{Run, layer, program, wine};

use crate::Windows;

const SQUARES: &str = r#"int main(void) {
    const char *source = "kernel void square(global uint *n) { n[get_global_id(0)] *= n[get_global_id(0)]; }";
    cl_uint numbers[256];
    size_t count = LENGTH(numbers);
    for (cl_uint i = 0; i < count; i++) numbers[i] = i;
    cl_context context = context_on(platform_at(0));
    cl_command_queue queue = clCreateCommandQueue(context, first_device(NULL), 0, NULL);
    cl_program built = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    REQUIRE(clBuildProgram(built, 0, NULL, NULL, NULL, NULL) == CL_SUCCESS && clRetainContext(context) == CL_SUCCESS);
    cl_kernel kernel = clCreateKernel(built, "square", NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof numbers, numbers, NULL);
    REQUIRE(clSetKernelArg(kernel, 0, sizeof buffer, &buffer) == CL_SUCCESS);
    REQUIRE(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL) == CL_SUCCESS);
    REQUIRE(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof numbers, numbers, 0, NULL, NULL) == CL_SUCCESS);
    for (cl_uint i = 0; i < count; i++) REQUIRE(numbers[i] == i * i);
    SAY("%s: %u", platform_name(NULL), numbers[255]);
    SAY("%d", clSetContextDestructorCallback(context, NULL, NULL));
}"#;

/// Wine has OpenCL 1.2 and no more.
pub(crate) const RESULTS: [&str; 2] = ["Portable Computing Language: 65025", "-59"];

impl Windows {
    /// Has `run` use Wine's OpenCL.dll, which is in System32 as on any Wine.
    pub(crate) fn on_pocl(&self, run: Run) -> Run {
        self.copy(wine::on_c("windows/system32/opencl.dll"), &wine::own_opencl());
        // Both loaders read the same variables. Ours has no use for vendors under a plain back end.
        let pocl = clmux_tests::machine::packaged_file("pocl-opencl-icd", "/pocl.icd");
        run.env("CLMUX_BACKEND", "opencl.dll").env("HOST_OCL_ICD_VENDORS", pocl)
    }

    /// A program that runs a kernel. It lies beside our DLL, which so wins over System32's.
    pub(crate) fn squares_program(&self) -> PathBuf {
        self.put("prefix/bin/squares.exe", &program(SQUARES))
    }

    fn squares(&self) -> Run {
        self.on_pocl(self.command(self.squares_program()))
    }
}

#[test]
#[cfg_attr(win32, ignore = "the host's PoCL is 64-bit")]
fn a_real_kernel_runs_through_it() {
    let windows = Windows::new();
    windows.squares().logging("info").prints(&RESULTS).logs(&["took driver", "plain library"]);
}

#[test]
#[cfg_attr(win32, ignore = "the host's PoCL is 64-bit")]
fn layers_and_the_choice_of_devices_work_on_it() {
    let windows = Windows::new();
    windows.point("prefix/layers/l.lay", windows.put("l.dll", &layer("l")));
    let run = windows.squares().env("OPENCL_LAYER_PATH", windows.path("prefix/layers"));
    let outcome = run.env("CLMUX_DEVICES", "cpu").ok();
    assert!(outcome.lines().ends_with(&[
        "l sees clRetainContext",
        RESULTS[0],
        RESULTS[1],
        "l ends"
    ]));

    let counter = program(r#"int main(void) { SAY("%u", platform_count()); }"#);
    let run = windows.on_pocl(windows.command(windows.put("prefix/bin/count.exe", &counter)));
    run.clone().prints(&["1"]);
    run.env("CLMUX_DEVICES", "gpu").prints(&["0"]);
}
