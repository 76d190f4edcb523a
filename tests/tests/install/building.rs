//! Building a C program against an installed prefix.

use std::path::Path;

use clmux_tests::Sandbox;
use clmux_tests::machine::{ocl_icd, root};

use crate::{machine, shell};

fn with_prefix_and_project() -> Sandbox {
    let sandbox = machine();
    sandbox.link("project", root().join("tests/tests/install/c_project"));
    shell(&sandbox, "prefix/bin/clmux install --prefix old; rm -r prefix; mv old p").ok();
    sandbox
}

/// The program prints its platform, and whether it has clmux's own calls.
fn runs_on_both_loaders(sandbox: &Sandbox, program: &str) {
    let peer = sandbox.copy("peer/libOpenCL.so.1", &ocl_icd());
    let run = |loader: &Path| sandbox.command(sandbox.path(program)).on_loader(loader);
    let ours = run(&sandbox.path("p/lib/libOpenCL.so.1"));
    assert_eq!(ours.prints(&["Portable Computing Language", "on clmux"]).stderr, "");
    assert_eq!(run(&peer).prints(&["Portable Computing Language", "on another"]).stderr, "");
}

#[test]
#[ignore = "needs pkg-config; run by `cargo xtask test --all`"]
fn with_pkg_config() {
    let sandbox = with_prefix_and_project();
    let script =
        "export PKG_CONFIG_LIBDIR=$PWD/p/lib/pkgconfig; pkg-config --atleast-version=3.0 OpenCL
        cc project/main.c $(pkg-config --cflags --libs OpenCL) -Wl,--trace -o main";
    let inputs = shell(&sandbox, script).ok().stdout;
    assert!(inputs.contains("/p/lib/pkgconfig/../../lib/libOpenCL.so"), "{inputs}");
    runs_on_both_loaders(&sandbox, "main");
}

#[test]
#[ignore = "needs CMake; run by `cargo xtask test --all`"]
fn with_cmake() {
    let sandbox = with_prefix_and_project();
    let script = "cmake -S project -B build -DCMAKE_PREFIX_PATH=$PWD/p; cmake --build build";
    let log = shell(&sandbox, script).ok().stdout;
    let found = format!("Found OpenCL: {}", sandbox.path("p/lib/libOpenCL.so").display());
    assert!(log.contains(&found), "{log}");
    runs_on_both_loaders(&sandbox, "build/main");
}
