//! What `cargo xtask dist --package` makes, on the systems that it is for. These tests need root,
//! a Debian mirror and conda-forge, so they are ignored unless `.ci/packages` runs them.

mod debian;
mod root;
mod tarball;

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use clmux_tests::machine::{self, output_of};

struct Packages {
    tarball: PathBuf,
    deb: PathBuf,
}

static PACKAGES: LazyLock<Packages> = LazyLock::new(|| {
    let mut dist = Command::new(env!("CARGO"));
    let paths = output_of(dist.args(["xtask", "dist", "--package"]).current_dir(machine::root()));
    let [tarball, deb] = Vec::from_iter(paths.lines().map(PathBuf::from)).try_into().unwrap();
    Packages { tarball, deb }
});
