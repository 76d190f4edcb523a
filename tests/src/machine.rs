//! Where the built files and the machine's real drivers are. What is missing fails the test.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::target;

/// The workspace.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the tests lie in the workspace")
}

pub fn target_dir() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// The prefix under test: `CLMUX_TEST_DIST`, or else a fresh build, so that none is ever stale.
pub fn dist() -> &'static Path {
    static DIST: LazyLock<PathBuf> = LazyLock::new(|| {
        env::var_os("CLMUX_TEST_DIST").map_or_else(
            || {
                let mut dist = Command::new(env!("CARGO"));
                dist.args(["xtask", "dist"]).current_dir(root());
                output_of(dist.args(target::triple().map(|triple| format!("--target={triple}"))));
                target_dir().join(target::triple().unwrap_or_default()).join("dist")
            },
            PathBuf::from,
        )
    });
    &DIST
}

/// The loader under test.
pub fn built_loader() -> PathBuf {
    dist().join(if cfg!(wine) { "bin/OpenCL.dll" } else { "lib/libOpenCL.so.1" })
}

/// Debian's ocl-icd.
pub fn ocl_icd() -> PathBuf {
    packaged_file("ocl-icd-libopencl1", "/libOpenCL.so.1.0.0")
}

/// The file of an installed Debian package whose path ends with `ending`.
pub fn packaged_file(package: &str, ending: &str) -> PathBuf {
    let files = output_of(Command::new("dpkg").args(["--listfiles", package]));
    let file = files.lines().find(|file| file.ends_with(ending));
    file.unwrap_or_else(|| panic!("{package} has no {ending}")).into()
}

/// What a tool prints. It must succeed.
#[track_caller]
pub fn output_of(command: &mut Command) -> String {
    let output =
        command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    assert!(
        output.status.success(),
        "{command:?} failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout).into_owned()
}
