//! `cargo install`, which installs no shared library.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use clmux_tests::machine::{output_of, root};

use crate::{PREFIX, clinfo_names, files_in, machine, only, shell, state_of};

/// Installs from a repository of the working tree's files. Cargo's home, with its own checkout,
/// is a temporary one that shares the downloads.
const INSTALL: &str = r#"
    mkdir repository cargo
    tar -C "$0" --exclude=./target --exclude=./.git -c . | tar -C repository -x
    git -C repository init --quiet; git -C repository add --all
    git -C repository -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit --quiet -m test
    for shared in registry config.toml; do [ ! -e "$1/$shared" ] || ln -s "$1/$shared" cargo; done
    CARGO_HOME=$PWD/cargo cargo install --locked --git "file://$PWD/repository" clmux --root installed
    rm -rf repository cargo prefix"#;

#[test]
#[ignore = "builds everything anew; run by `.ci/run`"]
fn the_command_brings_its_libraries() {
    let sandbox = machine();
    let home =
        env::var_os("CARGO_HOME").map_or(env::home_dir().unwrap().join(".cargo"), PathBuf::from);
    let mut bash = Command::new("bash");
    bash.args(["-ec", INSTALL]).args([root(), &home]).current_dir(sandbox.path(""));
    // Optimising takes most of the time, and every other test has optimised files.
    for (setting, value) in
        [("RELEASE_OPT_LEVEL", "0"), ("LIBRARY_LTO", "off"), ("LIBRARY_CODEGEN_UNITS", "16")]
    {
        bash.env(format!("CARGO_PROFILE_{setting}"), value);
    }
    output_of(bash.env_remove("CARGO_TARGET_DIR"));

    // The first runs race to unpack.
    let race = "for n in 1 2 3 4; do installed/bin/clmux run -- true & jobs+=($!); done
        for job in ${jobs[@]}; do wait $job; done";
    shell(&sandbox, race).ok();
    let cache = sandbox.path("cache/clmux/prefix");
    let loader = only(&cache, "/libOpenCL.so.1");
    assert_eq!(files_in(loader.ancestors().nth(2).unwrap()), PREFIX);

    let unpacked = state_of(&cache);
    clinfo_names("clmux", shell(&sandbox, "installed/bin/clmux run --probe -- clinfo"));
    shell(&sandbox, "installed/bin/clmux trace -- clinfo -l").ok().logs(&["clGetPlatformIDs("]);
    shell(&sandbox, "installed/bin/clmux doctor").ok();
    assert_eq!(state_of(&cache), unpacked);

    std::fs::remove_file(loader).unwrap();
    clinfo_names("clmux", shell(&sandbox, "installed/bin/clmux run -- clinfo"));

    let install = "installed/bin/clmux install --prefix p >&2; rm -r installed cache";
    clinfo_names("clmux", shell(&sandbox, &format!("{install}; LD_LIBRARY_PATH=p/lib clinfo")));
    shell(&sandbox, "p/bin/clmux run -- true; test ! -e cache/clmux/prefix").ok();
}
