//! Tells the tests, which are always programs of the host, what they are to test.

use std::env;

fn main() {
    println!("cargo::rerun-if-env-changed=CLMUX_TEST_TARGET");
    println!("cargo::rustc-check-cfg=cfg(cross, old_glibc, qemu, win32, wine)");
    let conditions: &[_] = match &*env::var("CLMUX_TEST_TARGET").unwrap_or_default() {
        "" => &[],
        "i686-unknown-linux-gnu" => &["cross"],
        "aarch64-unknown-linux-gnu" => &["cross", "qemu"],
        "x86_64-pc-windows-gnu" => &["cross", "wine"],
        "i686-pc-windows-gnu" => &["cross", "wine", "win32"],
        // conda-forge's name for its toolchain, which here has glibc 2.28.
        "x86_64-conda-linux-gnu" => &["cross", "old_glibc"],
        other => panic!("CLMUX_TEST_TARGET: the tests cannot run programs of {other}"),
    };
    conditions.iter().for_each(|condition| println!("cargo::rustc-cfg={condition}"));
}
