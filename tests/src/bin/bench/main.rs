//! Measures our loader beside Debian's ocl-icd and beside the loaders named as arguments.

#![forbid(unsafe_code)]

mod checking;
mod device;
mod kernels;
mod samples;
mod tracing;
mod waiting;

use std::env;
use std::path::{Path, PathBuf};

use clmux_tests::cost::{Bench, Calls, idle_driver, system_calls};
use clmux_tests::{Build, Run, Sandbox, library, machine};
use samples::{Samples, alternate};

const CALL_RUNS: usize = 401;
const START_RUNS: usize = 1001;
const REAL_START_RUNS: usize = 301;

struct Loader {
    name: String,
    path: PathBuf,
}

/// Ours, then ocl-icd, to which ratios refer, then any others.
struct Loaders(Vec<Loader>);

fn main() {
    // Each is measured as a fresh copy in the same file system, so that none is better cached.
    let copies = Sandbox::new();
    let mut all = vec![Loader { name: "clmux".into(), path: copies.loader() }];
    let others =
        env::args_os().skip(1).map(PathBuf::from).map(|path| (path.display().to_string(), path));
    for (index, (name, file)) in
        [("ocl-icd".into(), machine::ocl_icd())].into_iter().chain(others).enumerate()
    {
        all.push(Loader {
            name,
            path: copies.copy(format!("peer{index}/lib/libOpenCL.so.1"), &file),
        });
    }
    let loaders = Loaders(all);
    let one = Bench::new(&idle_driver(), 1);

    loaders.instructions();
    loaders.time_per_call(&one, &copies.put("floor/libOpenCL.so.1", &forwarder()));
    loaders.start_with_idle_driver(&one);
    loaders.start_with_real_drivers();
    loaders.counts("Stripped file, KiB", |loader| one.stripped_kib(loader));
    tracing::measure(&one, loaders.ours(), &copies.path("prefix/lib/libclmux_trace.so"));
    waiting::measure(&copies);
    checking::measure(&copies);
    kernels::measure(&copies);
}

/// The floor for any loader: it checks nothing, and knows one driver.
fn forwarder() -> Build {
    let versions = machine::root().join("icd/cdylib/src/generated/exports.map");
    library(r#"#include "bench_forwarder.c""#)
        .flag("-O2")
        .flag("-Wl,-soname,libOpenCL.so.1")
        .flag(format!("-Wl,--version-script={}", versions.display()))
}

impl Loaders {
    fn instructions(&self) {
        for (case, driver, installed, in_use) in [
            ("the only driver", idle_driver(), 1, 1),
            ("the last of four, ICD 1", idle_driver(), 4, 1),
            ("the last of four, ICD 2.0", idle_driver().with("ICD2"), 4, 1),
            ("a second driver in use, ICD 1", idle_driver(), 4, 2),
            ("a second driver in use, ICD 2.0", idle_driver().with("ICD2"), 4, 2),
        ] {
            let bench = Bench::new(&driver, installed);
            self.counts(&format!("Instructions added per call: {case}"), |loader| {
                bench.added_instructions(loader, in_use)
            });
        }
    }

    fn time_per_call(&self, bench: &Bench, floor: &Path) {
        for threads in
            [1, std::thread::available_parallelism().map_or(2, |cores| cores.get().min(64) as u32)]
        {
            let calls = Calls { threads, ..Calls::rounds(1_000_000) };
            let mut runs = self.each(|loader| bench.calls(loader, calls));
            let forwarded =
                bench.calls(floor, calls).env("DRIVER", bench.sandbox.path("drivers/libidle0.so"));
            runs.push(("a bare forwarder".into(), forwarded));
            runs.push((
                "the driver's table".into(),
                bench.calls(self.ours(), Calls { direct: true, ..calls }),
            ));
            let [time] = alternate(&runs, CALL_RUNS);
            time.print(&format!("Nanoseconds per call, on {threads} thread(s) at once"), 1);
        }
    }

    fn start_with_idle_driver(&self, bench: &Bench) {
        let mut runs = self.each(|loader| bench.start(loader));
        runs.push((
            "clmux, CLMUX_PROBE=1, warm".into(),
            bench.start(self.ours()).env("CLMUX_PROBE", "1"),
        ));
        let [time, resident] = alternate(&runs, START_RUNS);
        time.print("Microseconds from dlopen to the first device: one do-nothing driver", 1);
        resident.print("Resident KiB after that", 1);
        self.counts("System calls in that time", |loader| {
            system_calls(&bench.sandbox, bench.start(loader)).len() as f64
        });

        let [time] = alternate(
            &self.each(|loader| bench.start(loader).without("OCL_ICD_VENDORS")),
            START_RUNS,
        );
        time.print(
            "The same by OPENCL_VENDOR_PATH, under which clmux also looks at the system's libGLESv2",
            1,
        );
    }

    fn start_with_real_drivers(&self) {
        let bench = Bench::new(&idle_driver(), 0);
        ["pocl", "rusticl", "mesa", "intel"]
            .into_iter()
            .for_each(|name| bench.sandbox.install_real(name));
        let start = |loader: &Path| bench.start(loader).without("OCL_ICD_VENDORS");
        let mut runs = self.each(start);
        runs.push((
            "clmux, CLMUX_DRIVERS=pocl".into(),
            start(self.ours()).env("CLMUX_DRIVERS", "pocl"),
        ));
        let [time] = alternate(&runs, REAL_START_RUNS);
        time.print("Microseconds from dlopen to the first device: PoCL, rusticl, Clover and Intel's driver", 1);
    }

    fn ours(&self) -> &Path {
        &self.0[0].path
    }

    fn each(&self, run: impl Fn(&Path) -> Run) -> Vec<(String, Run)> {
        self.0.iter().map(|loader| (loader.name.clone(), run(&loader.path))).collect()
    }

    /// For a figure that is the same on every run.
    fn counts(&self, title: &str, count: impl Fn(&Path) -> f64) {
        Samples(
            self.0.iter().map(|loader| (loader.name.clone(), vec![count(&loader.path)])).collect(),
        )
        .print(title, 1);
    }
}
