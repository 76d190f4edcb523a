//! What `clmux check` costs on the machine's first device.

use clmux_tests::{Run, Sandbox, program};

use crate::device::{self, Work};
use crate::samples::alternate;

const RUNS: usize = 11;

pub(crate) fn measure(sandbox: &Sandbox) {
    let both = |plain: Run| {
        let checked =
            plain.clone().env("OPENCL_LAYERS", sandbox.path("prefix/lib/libclmux_check.so"));
        checked.clone().logging("info").ok().logs(&["took layer", "clmux check"]);
        [("unchecked".into(), plain), ("clmux check".into(), checked)]
    };
    let empty = device::run(sandbox, &program(r#"#include "bench_launch.c""#)).arg("10000");
    let [alone, in_batches] = alternate(&both(empty), RUNS);
    alone.print("Microseconds for an empty kernel's launch and its clFinish", 0);
    in_batches.print("The same with a clFinish after every hundred", 0);

    for microseconds in ["0", "1000"] {
        let work = Work::taking(sandbox, microseconds);
        for wait in ["finish", "event", "read"] {
            let [time] = alternate(&both(work.run(wait)), RUNS);
            time.print(&format!("Microseconds for a launch of {microseconds} that writes a buffer, and its {wait}: {}", work.device), 0);
        }
    }
}
