//! What `CLMUX_WAIT=sleep` saves and costs on the machine's first device, a GPU if it has one.

use clmux_tests::Sandbox;

use crate::device::Work;
use crate::samples::alternate;

const RUNS: usize = 7;

pub(crate) fn measure(sandbox: &Sandbox) {
    for microseconds in ["22000", "900", "15"] {
        let work = Work::taking(sandbox, microseconds);
        let (plain, device) = (work.run("finish"), work.device);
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
