//! The tracer and the checker on conda-forge's PoCL 7.1 and Intel's CPU runtime, and under the Khronos loader.

use clmux_tests::{Run, program};

use crate::conda::on_conda_pocl;
use crate::stage::{Stage, installed};

const EXTENSIONS: &str = r#"#include "command_buffers.h"
typedef cl_int copy_fn(void *commands, void *queue, void *properties, cl_mem from, cl_mem to, size_t from_offset, size_t to_offset,
                       size_t size, cl_uint waits, void *list, void *point, void *handle);
int main(void) {
    replay_on_each_kind_of_queue();
    cl_device_id device = first_device(platform_at(0));
    cl_context context = context_on(platform_at(0));
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    int number = 5, *shared = FETCH(clSharedMemAllocINTEL)(context, device, NULL, 400, 0, NULL);
    void *own = FETCH(clDeviceMemAllocINTEL)(context, device, NULL, 4, 0, NULL);
    REQUIRE(!FETCH(clEnqueueMemcpyINTEL)(queue, CL_TRUE, own, &number, 4, 0, NULL, NULL));
    REQUIRE(!FETCH(clEnqueueMemcpyINTEL)(queue, CL_TRUE, shared, own, 4, 0, NULL, NULL));
    SAY("%d %d", *shared, FETCH(clMemBlockingFreeINTEL)(context, own));

    /* The system's header is older than this function's list of properties. */
    copy_fn *copy = (void *)FETCH(clCommandCopyBufferKHR);
    cl_mem pair = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 8, (int[]){9, 0}, NULL);
    cl_command_buffer_khr commands = FETCH(clCreateCommandBufferKHR)(1, &queue, NULL, NULL);
    REQUIRE(!copy(commands, NULL, NULL, pair, pair, 0, 4, 4, 0, NULL, NULL, NULL) && !FETCH(clFinalizeCommandBufferKHR)(commands));
    REQUIRE(!FETCH(clEnqueueCommandBufferKHR)(0, NULL, commands, 0, NULL, NULL) && !clFinish(queue));
    clEnqueueReadBuffer(queue, pair, CL_TRUE, 4, 4, &number, 0, NULL, NULL), SAY("%d", number);
}"#;

fn traced(stage: &Stage, run: Run) -> Run {
    let layer = stage.sandbox.path("prefix/lib/libclmux_trace.so");
    run.env("OPENCL_LAYERS", layer).env("CLMUX_TRACE", "calls,summary,leaks")
}

fn extensions_are_followed_and_unchanged(stage: &Stage, run: Run, verdicts: &str) {
    let plain = stage.output(run.clone());
    assert!(plain.starts_with(verdicts) && plain.ends_with("5 0\n9\n"), "{plain}");
    let checker = stage.sandbox.path("prefix/lib/libclmux_check.so");
    let checked =
        stage.finish(run.clone().env("OPENCL_LAYERS", checker).env("CLMUX_CHECK_FILE", "findings"));
    assert_eq!((checked.status.code(), &checked.stdout), (Some(0), &plain), "{checked}");
    // The replays on unsuitable queues are the program's only mistakes.
    let findings = std::fs::read_to_string(stage.sandbox.path("findings")).unwrap();
    let mut headings = findings.lines().filter(|line| line.contains("]: "));
    assert!(headings.all(|line| line.contains("clEnqueueCommandBufferKHR")), "{findings}");

    let outcome = stage.finish(traced(stage, run));
    assert_eq!((outcome.status.code(), &outcome.stdout), (Some(0), &plain), "{outcome}");
    outcome.logs(&[
        "clCommandCopyBufferKHR(command_buffer=cmdbuf4,",
        "src_offset=0, dst_offset=4, size=4,",
    ]);
    outcome.logs(&["clSharedMemAllocINTEL(context=context2, device=device1,", "= svm1 at 0x"]);
    for line in ["(test.c:11)", "(test.c:12)"] {
        outcome.logs(&["4 bytes  MemcpyINTEL", line]);
    }
    outcome.logs(&["s  CommandBufferKHR"]);
    outcome.logs(&["svm1: SVM allocation of 400 bytes", "at main (test.c:9)"]);
    assert!(!outcome.stderr.contains("svm2: "), "{outcome}");
}

#[test]
#[ignore = "needs conda-forge's PoCL; run by `cargo xtask test --all`"]
fn command_buffers_and_unified_memory_on_pocl() {
    let stage = Stage::ours(&[]);
    extensions_are_followed_and_unchanged(
        &stage,
        on_conda_pocl(&stage, program(EXTENSIONS).path()),
        "0 -1140 0 0 \n",
    );
}

#[test]
#[ignore = "needs Intel's CPU runtime; run by `cargo xtask test --all`"]
fn command_buffers_and_unified_memory_on_intels_cpu_runtime() {
    let stage = Stage::ours(&[]);
    stage.sandbox.copy(
        "vendors/intel.icd",
        &installed("intel").join("etc/OpenCL/vendors/intel-ocl-cpu.icd"),
    );
    extensions_are_followed_and_unchanged(
        &stage,
        stage.command(program(EXTENSIONS).path()),
        "0 0 0 0 \n",
    );
}

#[test]
#[ignore = "needs the Khronos loader; run by `cargo xtask test --all`"]
fn under_the_khronos_loader() {
    let stage =
        Stage { loader: installed("khronos").join("lib/libOpenCL.so.1"), ..Stage::ours(&[]) };
    let run = on_conda_pocl(&stage, program(EXTENSIONS).path())
        .env("OCL_ICD_VENDORS", stage.sandbox.path("vendors"));
    extensions_are_followed_and_unchanged(&stage, run, "0 -1140 0 0 \n");
}
