//! What `cargo xtask dist` makes for packagers.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use clmux_tests::machine::{output_of, root, target_dir};

use crate::{PREFIX, clinfo_names, files_in, machine, shell};

struct Made {
    staged: PathBuf,
    tarball: PathBuf,
    deb: PathBuf,
}

static MADE: LazyLock<Made> = LazyLock::new(|| {
    let destdir = target_dir().join("test-staging");
    _ = std::fs::remove_dir_all(&destdir);
    let mut dist = Command::new(env!("CARGO"));
    dist.args(["xtask", "dist", "--package", "--prefix=/opt/x", "--libdir=lib64"]);
    // The build for an old glibc takes long, and `tests/packages` has it.
    dist.arg("--glibc=system");
    let paths = output_of(dist.current_dir(root()).env("DESTDIR", &destdir));
    let paths: Vec<_> = paths.lines().map(PathBuf::from).collect();
    let [staged, tarball, deb] = paths.try_into().unwrap();
    assert_eq!(staged, destdir.join("opt/x"));
    Made { staged, tarball, deb }
});

#[test]
#[ignore = "needs dpkg-dev; run by `cargo xtask test --all`"]
fn a_staged_prefix_is_complete() {
    assert_eq!(files_in(&MADE.staged), PREFIX.map(|name| name.replace("lib/", "lib64/")));
    let sandbox = machine();
    let clinfo = shell(&sandbox, r#"rm -r prefix; cp -a "$0" x; x/bin/clmux run -- clinfo"#);
    clinfo_names("clmux", clinfo.arg(&MADE.staged));
}

#[test]
#[ignore = "needs dpkg-dev; run by `cargo xtask test --all`"]
fn the_tarball_works_wherever_it_is_unpacked() {
    let sandbox = machine();
    shell(&sandbox, r#"rm -r prefix; tar xf "$0"; mv clmux-* moved"#).arg(&MADE.tarball).ok();
    let files = files_in(sandbox.path("moved"));
    let (documents, others): (Vec<_>, Vec<_>) =
        files.iter().partition(|name| name.contains("/doc/"));
    assert_eq!(others, PREFIX.iter().collect::<Vec<_>>());
    assert!(documents.iter().any(|name| name.ends_with("LICENSE-MIT")));
    clinfo_names("clmux", shell(&sandbox, "LD_LIBRARY_PATH=moved/lib CLMUX_PROBE=1 clinfo"));
    shell(&sandbox, "moved/bin/clmux doctor").ok();
}

/// `tests/packages` installs it for real.
#[test]
#[ignore = "needs dpkg-dev; run by `cargo xtask test --all`"]
fn the_deb_stands_in_for_ocl_icd() {
    let sandbox = machine();
    shell(&sandbox, r#"rm -r prefix; dpkg-deb --extract "$0" root"#).arg(&MADE.deb).ok();
    clinfo_names("clmux", shell(&sandbox, "LD_LIBRARY_PATH=$(echo root/usr/lib/*) clinfo"));
    clinfo_names("clmux", shell(&sandbox, "root/usr/bin/clmux run --probe -- clinfo"));

    let provides = |command: &str| shell(&sandbox, command).arg(&MADE.deb).ok().stdout;
    assert_eq!(provides(r#"dpkg-deb --field "$0" Recommends"#), "clang\n");
    let ours = provides(r#"dpkg-deb --field "$0" Provides"#);
    let theirs = provides("dpkg-query --show --showformat='${Provides}' ocl-icd-libopencl1");
    // ocl-icd conflicts with whatever else provides this one.
    for name in theirs.split(", ").filter(|&name| name != "libopencl1") {
        assert!(ours.trim().split(", ").any(|provided| provided == name), "{name}: {ours}");
    }
}
