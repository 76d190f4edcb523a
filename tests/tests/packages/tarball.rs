//! The tarball, on the oldest glibc that it is for.

use std::path::PathBuf;
use std::process::Command;

use clmux_tests::machine::{output_of, root, target_dir};
use tempfile::TempDir;

use crate::PACKAGES;

/// Has the tarball's prefix as `clmux/`.
fn unpacked() -> TempDir {
    let folder = TempDir::new().unwrap();
    let script = r#"tar xf "$0"; mv clmux-* clmux"#;
    output_of(Command::new("sh").args(["-ec", script]).arg(&PACKAGES.tarball).current_dir(&folder));
    folder
}

fn toolchain() -> PathBuf {
    target_dir().join("glibc-2.28/toolchain")
}

#[test]
#[ignore = "run by .ci/packages"]
fn no_binary_names_a_later_glibc_or_a_folder_of_the_build() {
    let folder = unpacked();
    let script =
        "find clmux/bin clmux/lib -maxdepth 1 -type f -exec readelf --dynamic --version-info {} +";
    let headers = output_of(Command::new("sh").args(["-ec", script]).current_dir(&folder));
    assert!(headers.matches("File: clmux/").count() >= 3, "{headers}");
    assert!(!headers.contains("RPATH") && !headers.contains("RUNPATH"), "{headers}");

    let versions = headers.split_whitespace().filter_map(|word| word.strip_prefix("GLIBC_"));
    let numbers = versions
        .map(|version| Vec::from_iter(version.split('.').map(|part| part.parse::<u32>().unwrap())));
    let newest = numbers.max().unwrap();
    assert!(newest <= vec![2, 28], "it needs glibc {newest:?}");
}

/// The root has nothing but that C library, and so no `/proc` either.
#[test]
#[ignore = "run by .ci/packages"]
fn it_runs_traces_and_diagnoses_in_a_root_with_glibc_2_28() {
    let folder = unpacked();
    let client = r#"#include "client.h"
        #include <gnu/libc-version.h>
        int main(void) { SAY("glibc %s", gnu_get_libc_version()); print_platforms(); }"#;
    std::fs::write(folder.path().join("client.c"), client).unwrap();
    let script = r#"mkdir -p dev etc/OpenCL/vendors include tmp; mount --rbind /dev dev
        cp -a "$0"/x86_64-conda-linux-gnu/sysroot/lib64/ lib64; cp "$0"/lib/libgcc_s.so.1 lib64
        ln -s /usr/include/CL include; cc="$0/bin/x86_64-conda-linux-gnu-gcc -D_GNU_SOURCE -Iinclude -I$1"
        $cc -shared -fPIC "$1/fake_computing.c" -o driver.so; echo /driver.so > etc/OpenCL/vendors/fake.icd
        $cc client.c -Lclmux/lib -lOpenCL -ldl -o client
        export HOME=/tmp EXPECTED_LOADER=/clmux/lib/libOpenCL.so.1; exec 2>&1
        CLMUX_PROBE=1 chroot . /clmux/bin/clmux trace -- /client
        LD_LIBRARY_PATH=/clmux/lib chroot . /clmux/bin/clmux doctor"#;
    let mut run = Command::new("unshare");
    run.args(["--map-root-user", "--mount", "sh", "-ec", script]).current_dir(&folder);
    run.env_clear().env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin");
    let outcome = run.arg(toolchain()).arg(root().join("tests/c")).output().unwrap();
    let output = String::from_utf8_lossy(&outcome.stdout);
    assert!(outcome.status.success(), "{output}{}", String::from_utf8_lossy(&outcome.stderr));
    for expected in ["glibc 2.28\n", "clCreateContext(", "\nfake\n", "fake-c0: ran the kernel"] {
        assert!(output.contains(expected), "no {expected:?} in:\n{output}");
    }
}
