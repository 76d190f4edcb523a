//! Work for the machine's first device, which is a GPU if it has one.

use std::env;

use clmux_tests::{Build, Run, Sandbox, program};

pub(crate) fn run(sandbox: &Sandbox, program: &Build) -> Run {
    let vendors = env::var_os("OPENCL_VENDOR_PATH").unwrap_or("/etc/OpenCL/vendors".into());
    sandbox.run(&program.clone().flag("-O2")).env("OPENCL_VENDOR_PATH", vendors)
}

/// A kernel of a chosen length, which `bench_wait.c` launches again and again.
pub(crate) struct Work {
    program: Run,
    rounds: String,
    pub(crate) device: String,
}

impl Work {
    pub(crate) fn taking(sandbox: &Sandbox, microseconds: &str) -> Self {
        let program = run(sandbox, &program(r#"#include "bench_wait.c""#));
        let calibration = program.clone().args(["calibrate", microseconds]).ok();
        let [rounds, device] = calibration.lines()[..] else { panic!("{calibration}") };
        Self { program, rounds: rounds.into(), device: device.into() }
    }

    /// Half a second of it, with this kind of wait after each launch.
    pub(crate) fn run(&self, wait: &str) -> Run {
        self.program.clone().args([wait, &self.rounds, "500"])
    }
}

pub(crate) fn is_gpu(sandbox: &Sandbox) -> bool {
    let ask = r#"int main(void) {
        cl_device_type type = 0;
        clGetDeviceInfo(first_device(platform_at(0)), CL_DEVICE_TYPE, sizeof type, &type, NULL);
        SAY("%d", (type & CL_DEVICE_TYPE_GPU) != 0);
    }"#;
    run(sandbox, &program(ask)).ok().lines() == ["1"]
}
