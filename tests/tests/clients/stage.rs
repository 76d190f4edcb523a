//! Running a program on a given loader, and seeing that it was the one that did the work.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fmt::Debug;
use std::fs;
use std::path::{Path, PathBuf};

use clmux_tests::machine::{ocl_icd, target_dir};
use clmux_tests::{Outcome, Run, Sandbox};

/// A sandbox, and the loader that its programs must get.
pub(crate) struct Stage {
    pub(crate) sandbox: Sandbox,
    pub(crate) loader: PathBuf,
}

impl Stage {
    /// With our loader and these of the machine's drivers.
    pub(crate) fn ours(drivers: &[&str]) -> Self {
        let sandbox = Sandbox::new();
        drivers.iter().for_each(|driver| sandbox.install_real(driver));
        Self { loader: sandbox.loader(), sandbox }
    }

    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Run {
        self.sandbox.command(program).on_loader(&self.loader)
    }

    /// `clmux run -- PROGRAM`, with nothing else that leads to our loader.
    pub(crate) fn clmux_run(&self, program: impl AsRef<OsStr>) -> Run {
        let clmux = self.command(self.sandbox.path("prefix/bin/clmux"));
        clmux.without("LD_LIBRARY_PATH").args(["run", "--"]).arg(program)
    }

    /// Runs to the end, and requires that this stage's loader, and no other, opened the drivers.
    /// The dynamic linker is the witness: that a loader is mapped does not show that it is used.
    #[track_caller]
    pub(crate) fn finish(&self, run: Run) -> Outcome {
        let logs = tempfile::tempdir().unwrap();
        let outcome =
            run.env("LD_DEBUG", "files").env("LD_DEBUG_OUTPUT", logs.path().join("log")).finish();
        let logs = fs::read_dir(&logs).unwrap().map(|log| fs::read_to_string(log.unwrap().path()));
        let logs: String = logs.map(Result::unwrap).collect();
        let loaders: BTreeSet<_> = logs.lines().filter_map(opening_loader).collect();
        assert_eq!(loaders, [self.loader.canonicalize().unwrap()].into(), "{outcome}");
        outcome
    }

    /// As `finish`, requiring success; gives what the program printed.
    #[track_caller]
    pub(crate) fn output(&self, run: Run) -> String {
        let outcome = self.finish(run);
        assert!(outcome.status.success(), "{outcome}");
        outcome.stdout
    }
}

/// The loader in `file=libpocl.so.2 [0];  dynamically loaded by /lib/libOpenCL.so.1 [0]`.
fn opening_loader(line: &str) -> Option<PathBuf> {
    let (opener, _namespace) = line.split_once("dynamically loaded by ")?.1.rsplit_once(' ')?;
    let opener = Path::new(opener);
    opener.file_name()?.to_str()?.starts_with("libOpenCL").then(|| opener.canonicalize().unwrap())
}

/// The result of `trial`, which must be the same on both loaders. They share no kernel cache.
#[track_caller]
pub(crate) fn on_both<T: PartialEq + Debug>(drivers: &[&str], trial: impl Fn(&Stage) -> T) -> T {
    let ours = trial(&Stage::ours(drivers));
    let peers = trial(&Stage { loader: ocl_icd(), ..Stage::ours(drivers) });
    assert_eq!(ours, peers, "clmux (left) and ocl-icd (right) differ");
    ours
}

/// A folder that `cargo xtask test` installs.
pub(crate) fn installed(name: &str) -> PathBuf {
    let folder = target_dir().join("clients").join(name);
    assert!(folder.is_dir(), "no {}: run `cargo xtask test --clients`", folder.display());
    folder
}
