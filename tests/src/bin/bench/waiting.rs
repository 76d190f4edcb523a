//! What `CLMUX_WAIT=sleep` saves and costs on the machine's first device, a GPU if it has one.

use std::env;

use clmux_tests::{Sandbox, program};

use crate::samples::alternate;

const RUNS: usize = 7;

pub(crate) fn measure(sandbox: &Sandbox) {
    let vendors = env::var_os("OPENCL_VENDOR_PATH").unwrap_or("/etc/OpenCL/vendors".into());
    let program = program(r#"#include "bench_wait.c""#).flag("-O2");
    let run = sandbox.run(&program).env("OPENCL_VENDOR_PATH", vendors);
    for microseconds in ["22000", "900", "15"] {
        let calibration = run.clone().args(["calibrate", microseconds]).ok();
        let [rounds, device] = calibration.lines()[..] else { panic!("{calibration}") };
        let plain = run.clone().args(["finish", rounds, "500"]);
        let sleeping = plain.clone().env("CLMUX_WAIT", "sleep");
        sleeping.clone().logging("info").ok().logs(&["took layer", "clmux tune"]);

        let runs = [("the driver's wait".into(), plain), ("CLMUX_WAIT=sleep".into(), sleeping)];
        let [time, busy] = alternate(&runs, RUNS);
        time.print(
            &format!("Microseconds for a launch of {microseconds} and its wait: {device}"),
            0,
        );
        busy.print("Percent of a core meanwhile", 0);
    }
}
